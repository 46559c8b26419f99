find_package(yaml-cpp CONFIG REQUIRED)
corral_library(runtime GLUE
  SOURCES child.cpp cluster.cpp gpus.cpp job.cpp kube_api.cpp kube_objects.cpp kubeconfig.cpp
          launch.cpp local.cpp locks.cpp pods.cpp rounds.cpp workers.cpp
  PUBLIC corral_artifacts
  PRIVATE corral_engine_cuda yaml-cpp::yaml-cpp)
