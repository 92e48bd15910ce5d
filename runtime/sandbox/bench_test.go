package sandbox

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

// cpuTime returns the CPU time of this process and of the children that it has waited for.
func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkStart builds a policy and runs `sh -c true` under it, in a home with eleven toolchains and caches. The case
// "namespace,first" measures a workspace's first process. That includes making the namespaces and overlays, and closing
// them again.
func BenchmarkStart(b *testing.B) {
	for _, name := range []string{"none", "landlock", "namespace", "namespace,first"} {
		b.Run(name, func(b *testing.B) {
			mechanism, first := strings.CutSuffix(name, ",first")
			f := newFixture(b, mechanism)
			for _, folder := range []string{
				".local/bin", ".pyenv", ".nvm", ".rustup", ".cargo/bin", ".cargo/registry",
				"go/bin", "go/pkg/mod", ".cache/go-build", ".cache/pip", ".npm/_cacache",
			} {
				f.write(folder+"/file", "")
			}
			before := cpuTime(b)
			for b.Loop() {
				f.run("true")
				if first {
					f.Release()
				}
			}
			milliseconds := float64(cpuTime(b)-before) / float64(time.Millisecond)
			b.ReportMetric(milliseconds/float64(b.N), "cpu-ms/op")
		})
	}
}
