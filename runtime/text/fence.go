package text

import "strings"

// Fence puts untrusted text, cleaned, in a Markdown code fence that the text cannot close.
func Fence(s string) string {
	s = strings.Trim(Clean(s), "\n")
	longest := 0
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", max(3, longest+1))
	return fence + "\n" + s + "\n" + fence
}
