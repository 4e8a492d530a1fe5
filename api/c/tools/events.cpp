// There are no events, and no sources of them, which the standard allows. So every index, name and
// handle that a tool can give is invalid. `minirun --trace` records what events would.

#include "api/c/tools/tool_call.hpp"

namespace minimpi::c {

MINIMPI_TOOL_ENTRY(MPI_T_event_get_num, (int* num_events), out(num_events) = 0)
MINIMPI_TOOL_ENTRY(MPI_T_source_get_num, (int* num_sources), out(num_sources) = 0)

MINIMPI_TOOL_ENTRY(MPI_T_event_callback_get_info,
                   (MPI_T_event_registration, MPI_T_cb_safety, MPI_Info*),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_callback_set_info,
                   (MPI_T_event_registration, MPI_T_cb_safety, MPI_Info),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_copy, (MPI_T_event_instance, void*),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_get_index, (const char*, int*), refuse_tool(MPI_T_ERR_INVALID_NAME))
MINIMPI_TOOL_ENTRY(MPI_T_event_get_info,
                   (int, char*, int*, int*, MPI_Datatype*, MPI_Aint*, int*, MPI_T_enum*, MPI_Info*,
                    char*, int*, int*),
                   refuse_tool(MPI_T_ERR_INVALID_INDEX))
MINIMPI_TOOL_ENTRY(MPI_T_event_get_source, (MPI_T_event_instance, int*),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_get_timestamp, (MPI_T_event_instance, MPI_Count*),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_handle_alloc, (int, void*, MPI_Info, MPI_T_event_registration*),
                   refuse_tool(MPI_T_ERR_INVALID_INDEX))
MINIMPI_TOOL_ENTRY(MPI_T_event_handle_free,
                   (MPI_T_event_registration, void*, MPI_T_event_free_cb_function),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_handle_get_info, (MPI_T_event_registration, MPI_Info*),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_handle_set_info, (MPI_T_event_registration, MPI_Info),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_read, (MPI_T_event_instance, int, void*),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_register_callback,
                   (MPI_T_event_registration, MPI_T_cb_safety, MPI_Info, void*,
                    MPI_T_event_cb_function),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_event_set_dropped_handler,
                   (MPI_T_event_registration, MPI_T_event_dropped_cb_function),
                   refuse_tool(MPI_T_ERR_INVALID_HANDLE))
MINIMPI_TOOL_ENTRY(MPI_T_source_get_info,
                   (int, char*, int*, char*, int*, MPI_T_source_order*, MPI_Count*, MPI_Count*,
                    MPI_Info*),
                   refuse_tool(MPI_T_ERR_INVALID_INDEX))
MINIMPI_TOOL_ENTRY(MPI_T_source_get_timestamp, (int, MPI_Count*),
                   refuse_tool(MPI_T_ERR_INVALID_INDEX))

}  // namespace minimpi::c
