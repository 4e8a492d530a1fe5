# run.py itself is a stage of CI, which runs it before any test is built.
minimpi_python_test(manual run manual)
minimpi_python_test(manual reading manual)
