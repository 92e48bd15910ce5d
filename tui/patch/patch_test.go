package patch

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	// In the hunk, "--- a comment" and "+++ b" look like file headers, but are a removed and an added line.
	got := Parse(
		"diff --git a/x b/x\nold mode 100644\nindex 1..2\n--- a/x\n+++ b/x\n" +
			"@@ -7,2 +9 @@ f(a +1)\n same\r\n--- a comment\n+++ b\n\\ No newline at end of file\n",
	)
	want := []Line{{Remark, 0, "old mode 100644"}, {Hunk, 9, "@@ -7,2 +9 @@ f(a +1)"}, {Context, 9, "same"},
		{Removed, 8, "-- a comment"}, {Added, 10, "++ b"}, {Remark, 0, `\ No newline at end of file`}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
