package prompts

import (
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

var (
	// lastLineStart matches "muster: role=" in any case and spacing. Render starts a prompt's last line with it.
	lastLineStart = lazy.Regexp(`(?i)(muster)(:[\s\p{Z}]*role[\s\p{Z}]*=)`)

	// Claude attaches the file that a word such as @path or @"path" names. It does so even inside a fence, and asks for no
	// permission. Only words that can lead out of the workspace are escaped, because the others are mostly code, which
	// must stay exact. So this matches an @ at the start of a word whose path starts with / or ~, or contains "..".
	outsideMention = lazy.Regexp(`(?:^|[^!-~])@(?:"[^"]*\.\.|"[\s\p{Z}]*[/~]|[/~]|\S*\.\.)\S*`)

	// Qwen reads these prefixes as orders to load an extension or a server, even after a backslash. An invisible word
	// joiner stops that.
	loadMentions = strings.NewReplacer("@ext:", "@\u2060ext:", "@mcp:", "@\u2060mcp:")
)

// escape changes any text that imitates a prompt's last line. It also changes text that would make a provider read
// outside its workspace before the model has seen the prompt.
func escape(s string) string {
	s = outsideMention().ReplaceAllStringFunc(s, func(word string) string {
		return strings.ReplaceAll(word, "@", `\@`)
	})
	s = loadMentions.Replace(s)
	return lastLineStart().ReplaceAllString(s, "$1 (quoted)$2")
}
