minimpi_unit_test(reductions minimpi_collectives)

# The MPI suites again, under settings that the built-in rules would not reach at their sizes.
function(rerun_suite suite variant ranks)
  list(TRANSFORM ARGN PREPEND --set= OUTPUT_VARIABLE settings)
  add_test(NAME mpi.${suite}.${ranks}.${variant}
           COMMAND minirun -np ${ranks} ${settings} $<TARGET_FILE:mpi_test> ${suite})
  set_tests_properties(mpi.${suite}.${ranks}.${variant} PROPERTIES TIMEOUT 300 LABELS mpi)
endfunction()

foreach(suite collectives collective_overlap operations)
  rerun_suite(${suite} mixed 5 test.hosts=2)
  rerun_suite(${suite} own_cores 3 test.cpus=3)
  rerun_suite(${suite} hierarchical 9 test.topology=2x2x3 coll.barrier.algorithm=shared_hierarchical
              coll.reduce.algorithm=shared_hierarchical coll.allreduce.algorithm=shared_hierarchical
              coll.allgather.algorithm=shared_hierarchical)
endforeach()
rerun_suite(collectives slots 3 coll.scatter.algorithm=shared_slots
            coll.scatterv.algorithm=shared_slots coll.scan.algorithm=shared_blocks
            coll.exscan.algorithm=shared_blocks coll.alltoallv.segment_size=1K)
