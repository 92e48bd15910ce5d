package acp

import "testing"

func TestOnlyAPlainCallOfTheToolCommandCountsAsMusters(t *testing.T) {
	for command, want := range map[string]bool{
		`/s/tools list`:                          true,
		`'/s/tools' call a '{"b": "$(c); d"}'`:   true,
		"/s/tools call a - <<'EOF'\n$(b)\nEOF\n": true,
		"/s/tools call a - <<EOF\n$(b)\nEOF\n":   false,
		`/s/tools call a "$(b)"`:                 false,
		`/s/tools list; touch a`:                 false,
		`/s/tools list | sh`:                     false,
		`/s/tools list > a`:                      false,
		`LD_PRELOAD=a /s/tools list`:             false,
		`rm /s/tools`:                            false,
		`/s/tools/../other`:                      false,
	} {
		if isOnlyCallOf("/s/tools", command) != want {
			t.Errorf("%q does not give %t", command, want)
		}
	}
}
