# The builds of `./run test long`; docs/testing.md describes them.
set(CORRAL_SANITIZE "" CACHE STRING "address (with UBSan), thread, or fuzz (address, with clang)")
if(NOT CORRAL_SANITIZE)
  return()
endif()

if(CORRAL_SANITIZE STREQUAL thread)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(CORRAL_SANITIZE MATCHES "^(address|fuzz)$")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
else()
  message(FATAL_ERROR "CORRAL_SANITIZE must be address, thread or fuzz.")
endif()
# Warnings are the ordinary build's job: instrumented code sets off false ones.
add_compile_options(-O0 -g1 -fno-omit-frame-pointer -w)

if(CORRAL_SANITIZE STREQUAL fuzz)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(HWY_COMPILE_ONLY_STATIC)  # the kernels are linked, and never run
  set(hot_libraries base chat checkpoint formats formats_submission formats_votes fuzz_targets
    jinja tokenizer)
else()
  # As shared libraries, GCC's UBSan would ignore log_path.
  add_link_options(-static-libasan -static-libubsan -static-libtsan)
  add_library(sanitizer_options OBJECT tests/sanitizers/options.cpp)
  target_compile_options(sanitizer_options PRIVATE -fno-sanitize=all)
  target_compile_definitions(sanitizer_options PRIVATE CORRAL_REPORTS="${CMAKE_BINARY_DIR}/reports")
  link_libraries(sanitizer_options)
  add_executable(planted_fault tests/sanitizers/planted_fault.cpp)
  set(hot_libraries base checkpoint engine jinja rating rules tokenizer training_fit)
endif()

# Called once the folders have made their targets.
function(optimise_hot_code)
  foreach(name IN LISTS hot_libraries)
    target_compile_options(corral_${name} PRIVATE -O1)
  endforeach()
  if(CORRAL_SANITIZE STREQUAL fuzz)
    target_compile_options(corral_engine_cpu PRIVATE -O0)
    return()
  endif()
  # A real model must still answer. The kernels keep the checks of bounds and arithmetic; under TSan,
  # the code that hands them their work is checked, and their own reads and writes are not.
  set_source_files_properties(src/inference/engine/cpu/kernels.cpp src/inference/engine/cpu/vnni.cpp
    TARGET_DIRECTORY corral_engine_cpu PROPERTIES COMPILE_OPTIONS
      "-fno-sanitize=thread,alignment,null,object-size,pointer-overflow;--param=asan-stack=0")
  # ASan does not follow the emulation from one fiber's stack to another.
  if(TARGET corral_cuda_emulated)
    target_compile_options(corral_cuda_emulated PRIVATE -O1 --param=asan-stack=0)
  endif()
endfunction()
cmake_language(DEFER CALL optimise_hot_code)
