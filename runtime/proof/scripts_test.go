package proof

import (
	"strings"
	"testing"
)

func TestAnInnerShellStartsInTheFolderOfTheOuterOne(t *testing.T) {
	for line, want := range map[string]string{
		`cd sub && sh -c ./test.sh`:              "sub/test.sh",
		`cd sub && sh -c 'cd deep && ./test.sh'`: "sub/deep/test.sh",
		`cd sub && sh -c ../test.sh`:             "test.sh",
		`sh -c 'cd sub && ./a.sh' && ./b.sh`:     "sub/a.sh b.sh",
	} {
		var scripts []string
		for _, c := range callsIn(line) {
			scripts = append(scripts, c.script())
		}
		if got := strings.Join(scripts, " "); got != want {
			t.Errorf("%s runs %q, want %q", line, got, want)
		}
	}
}
