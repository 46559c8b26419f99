# The conda package: rattler-build build --recipe packaging/recipe.yaml --channel conda-forge
# The versions are those of environment.yml.
package:
  name: corral
  version: 0.2.0

source:
  path: ..

build:
  number: 0
  script:
    - >-
      cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF
      -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX" -DCORRAL_LIBRARY_DIR=lib
    - cmake --build conda-build --parallel "$CPU_COUNT" --target corral
    - cmake --install conda-build

requirements:
  build:
    - gxx_linux-64 =15.3.0
    - sysroot_linux-64 =2.34
    - cmake =4.4.4
    - ninja =1.13.2
    - pkg-config =0.29.2
  host:
    - libboost-devel =1.91.0
    - libcurl =8.23.0
    - openssl =3.6.5
    - libsqlite =3.54.1
    - nlohmann_json =3.12.0
    - inja =3.5.0
    - cli11 =2.7.2
    - spdlog =1.17.0
    - eigen =5.0.1
    - libsodium =1.0.22
    - libhwy =1.4.0
    - oniguruma =6.9.10
    - libutf8proc =2.11.3
    - icu =78.3
    - tomlplusplus =3.3.0
    - prometheus-cpp =1.3.0
    - libpq =18.6
    - aws-c-auth =1.0.0
    - pugixml =1.15
    - yaml-cpp =0.8.0
  run:
    - ca-certificates

tests:
  - script:
      - corral --version
      - corral settings --config "$PREFIX/share/corral/corral.toml"

about:
  summary: A self-hosted arena for chat models
  license: Apache-2.0
  license_file: LICENSE
