include(${CMAKE_CURRENT_LIST_DIR}/tilefold-host.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tilefold-targets.cmake)
set_property(TARGET tilefold::tilefold APPEND PROPERTY INTERFACE_LINK_LIBRARIES tilefold::host)
