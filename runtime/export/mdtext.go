package export

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/muster/muster/runtime/text"
)

// This file turns untrusted text into Markdown that is safe to post on a forge.

// A text that is longer than its limit is cut.
const (
	shortTextChars = 120
	longTextChars  = 400
)

var (
	// needsCodeSpan matches a code span, and any word that a forge would turn into a mention, a link or "fixes #1". A
	// forge does that even to escaped text, but never to code.
	needsCodeSpan = regexp.MustCompile(
		"`[^`]+`|[^\\s`]*(?:@|#\\d|://|(?i:www\\.|gh-\\d|mailto:|xmpp:))[^\\s`]*")
	// blockMarker matches the start of a line that would make it a list or a heading's underline, such as "-" or "1.".
	blockMarker = regexp.MustCompile(`^(\d*)([-+=:.)])`)
	backtickRun = regexp.MustCompile("`+")
	escaper     = strings.NewReplacer(`\`, `\\`, "`", "&#96;", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "~", `\~`, "|", `\|`, "#", `\#`, "$", `\$`)
)

// prose returns untrusted text as one line of Markdown that has no links or mentions. Its only markup is code spans.
func prose[T ~string](untrusted T, limit int) string {
	s := oneLine(string(untrusted), limit)
	var b strings.Builder
	done := 0 // done is how much of s has been written.
	for _, span := range needsCodeSpan.FindAllStringIndex(s, -1) {
		if done > 0 && done == span[0] {
			b.WriteByte(' ') // Otherwise the backticks of two code spans would run together.
		}
		b.WriteString(escaper.Replace(s[done:span[0]]))
		content := strings.Trim(s[span[0]:span[1]], "`")
		b.WriteString(code(content))
		done = span[1]
	}
	b.WriteString(escaper.Replace(s[done:]))
	return blockMarker.ReplaceAllString(b.String(), `$1\$2`) // A backslash makes the marker plain text.
}

// code returns untrusted text as a code span. The result must not be put in a table.
func code[T ~string](untrusted T) string {
	s, fence := oneLine(string(untrusted), longTextChars), "`"
	// The fence must be longer than any run of backticks in the text.
	for _, run := range backtickRun.FindAllString(s, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	// The spaces keep the text's own backticks apart from the fence, and give an empty span some content.
	if len(fence) > 1 || s == "" {
		s = " " + s + " "
	}
	return fence + s + fence
}

// oneLine returns text as one clean line of at most limit characters. It reads only the start of a huge text.
func oneLine(s string, limit int) string {
	const bytesForEachCharacter = 16 // This leaves room for the spaces and escape codes that cleaning removes.
	return text.Line(text.Head(s, bytesForEachCharacter*limit), limit)
}

// quote returns untrusted text as a block quotation of at most about size bytes.
func quote(untrusted string, size int) string {
	const longestEscape = len("&amp;") // A line must fit even if every character is escaped.
	var b strings.Builder
	for line := range strings.Lines(strings.TrimSpace(untrusted)) {
		line = prose(line, size/longestEscape)
		if b.Len()+len(line) > size {
			return b.String() + "> …\n"
		}
		b.WriteString("> " + line + "  \n") // In Markdown, two spaces at the end keep the line break.
	}
	return b.String()
}

// verbatim returns its argument. It is passed to [list] for items that are Markdown already.
func verbatim(markdown string) string { return markdown }

// list returns a bulleted list of as many items as fit in about size bytes, and says how many it leaves out. line
// writes one item.
func list[T any](items []T, size int, line func(T) string) string {
	return listWithMore(items, 0, size, line)
}

// listWithMore is like list, for items of which some have been left out already. more is their number.
func listWithMore[T any](items []T, more, size int, line func(T) string) string {
	var b strings.Builder
	for i, item := range items {
		next := line(item)
		if b.Len()+len(next) > size {
			more += len(items) - i
			break
		}
		b.WriteString("- " + next + "\n")
	}
	if more > 0 {
		fmt.Fprintf(&b, "- and %d more\n", more)
	}
	return b.String()
}
