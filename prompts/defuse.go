package prompts

import (
	"regexp"
	"strings"
	"sync"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	lastLine = lazy(`(?i)(muster)(:[\s\p{Z}]*role[\s\p{Z}]*=)`)

	// Claude attaches the file that a word such as @path or @"path" names, even
	// inside a fence and with no permission asked. Only words that can lead out of
	// the workspace are escaped: the rest are mostly code, which must stay exact.
	farMention = lazy(`(?:^|[^!-~])@(?:"[^"]*\.\.|"[\s\p{Z}]*[/~]|[/~]|\S*\.\.)\S*`)

	// Qwen takes these for orders to load an extension or a server, even after a
	// backslash. A word joiner breaks the prefix.
	loadMentions = strings.NewReplacer("@ext:", "@\u2060ext:", "@mcp:", "@\u2060mcp:")
)

// defuse leaves nothing in s that imitates a prompt's last line, or that makes
// an agent's program reach outside its workspace before the model has read a word.
func defuse(s string) string {
	s = farMention().ReplaceAllStringFunc(s, func(word string) string { return strings.ReplaceAll(word, "@", `\@`) })
	return lastLine().ReplaceAllString(loadMentions.Replace(s), "$1 (quoted)$2")
}
