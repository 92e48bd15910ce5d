package footprint

import (
	"os"
	"slices"
	"testing"
)

func TestOnlyUnchangedPagesOfFilesAreDropped(t *testing.T) {
	// The second mapping has a changed page, the third is writable, and the last two are not of files.
	const smaps = `1000-2000 r-xp 00000000 08:01 42 /usr/bin/muster
Anonymous:             0 kB
VmFlags: rd ex mr mw me
2000-3000 r--p 00001000 08:01 42 /usr/bin/muster
Anonymous:             4 kB
3000-4000 rw-p 00002000 08:01 42 /usr/bin/muster
Anonymous:             0 kB
4000-5000 r--p 00000000 00:00 0
Anonymous:             0 kB
5000-6000 r-xp 00000000 00:00 0 [vdso]
Anonymous:             0 kB
`
	if got := cleanMappings(smaps); !slices.Equal(got, []mapping{{start: 0x1000, end: 0x2000}}) {
		t.Errorf("got %x, want only the first mapping", got)
	}
	trim()
	own, err := os.ReadFile("/proc/self/smaps")
	if err != nil || len(cleanMappings(string(own))) == 0 {
		t.Errorf("this program has no mapping to drop: %v", err)
	}
}
