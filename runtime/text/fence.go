package text

import "strings"

// Fence puts untrusted text, cleaned, in a Markdown code fence that the text cannot close.
func Fence(s string) string {
	s = strings.Trim(Clean(s), "\n")
	// The fence must have more backticks than any run of them in the text.
	longest := 0
	for backticks := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(backticks))
	}
	const shortestFence = 3
	fence := strings.Repeat("`", max(shortestFence, longest+1))
	return fence + "\n" + s + "\n" + fence
}
