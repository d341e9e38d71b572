# make                                                    gfortran, for the GPU if it can offload
# make FC=nvfortran FFLAGS='-O2 -acc -Minfo=accel'        another compiler

ifeq ($(origin FC),default)
FC = gfortran
endif

OFFLOAD = -foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80 \
          -foffload-options=nvptx-none=-Wa,--no-verify -foffload-options=-lm -no-pie

# gfortran names nvptx among its targets even where the offload compiler is not installed, so look
# for that compiler itself.
ifeq ($(origin FFLAGS),undefined)
NVPTX := $(wildcard $(shell $(FC) -print-prog-name=accel/nvptx-none/mkoffload))
FFLAGS = -O2 -fopenacc $(if $(NVPTX),$(OFFLOAD),-foffload=disable)
endif

OBJECTS = constants.o fields.o forcing.o budgets.o turbulence.o weather.o

weather: $(OBJECTS)
	$(FC) $(FFLAGS) $(LDFLAGS) -o $@ $(OBJECTS)

%.o: %.f90
	$(FC) $(FFLAGS) -c $<

fields.o forcing.o budgets.o: constants.o
turbulence.o: constants.o fields.o
weather.o: constants.o fields.o forcing.o budgets.o turbulence.o

check: weather
	./weather

clean:
	rm -f weather *.o *.mod

.PHONY: check clean
