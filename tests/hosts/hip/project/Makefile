ROCM_PATH ?= /opt/rocm
HIPCC = $(ROCM_PATH)/bin/hipcc
HIPFLAGS = -std=c++14 -O2 -Wall -Wextra -Werror -MMD -fgpu-rdc --offload-arch=$(shell rocm_agent_enumerator)

test: app module.co
	./app module.co

app: main.o libkernels.a
	$(HIPCC) -fgpu-rdc --hip-link main.o -L. -lkernels -o $@

libkernels.a: kernels.o helpers.o
	ar rcs $@ $^

main.o: main.cpp
	$(CXX) -Wall -Wextra -Werror $(shell hipconfig --cpp_config) -c $<

%.o: %.hip
	$(HIPCC) $(HIPFLAGS) -c $<

module.co: module.hip
	$(HIPCC) --genco $< -o $@

-include *.d
