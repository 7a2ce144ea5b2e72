#ifndef BENCH_CPU_TIME_H_
#define BENCH_CPU_TIME_H_

namespace hotledger {

// The seconds of CPU time that the whole machine has used since it started, to a hundredth.
double MachineCpuSeconds();

}  // namespace hotledger

#endif  // BENCH_CPU_TIME_H_
