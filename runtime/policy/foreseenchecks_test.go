package policy

import "testing"

func TestForeseesCheckChange(t *testing.T) {
	for _, c := range []struct {
		file, text, scope string
		want              bool
	}{
		{file: "check.sh", text: "Update `check.sh` to run the renamed test.", want: true},
		{file: "check.sh", text: "Rename the module, and change the tests and check.sh to match.", want: true},
		{file: "scripts/check.sh", text: "scripts/check.sh must be updated.", want: true},
		{file: "Makefile", text: "In the Makefile, replace nose with pytest.", want: true},
		{file: "Makefile", scope: "Makefile", want: true},
		{file: "package.json", text: "Switch the test script in package.json to vitest.", want: true},
		{file: "check.sh", text: "Fix the total so that check.sh passes."},
		{file: "check.sh", text: "Add shipping and run check.sh."},
		{file: "check.sh", text: "Do not change check.sh."},
		{file: "check.sh", text: "Add shipping. sh check.sh must pass."},
		{file: "check.sh", scope: "."},
		{file: "package.json", text: "Add left-pad to package.json.", scope: "package.json"},
	} {
		if got := ForeseesCheckChange(c.file, c.text, []string{c.scope}); got != c.want {
			t.Errorf("%s, with the text %q and the scope %q: got %v, want %v", c.file, c.text, c.scope, got, c.want)
		}
	}
}
