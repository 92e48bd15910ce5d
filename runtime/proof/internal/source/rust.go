package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// Rust keeps unit tests in the same file as the code. This file finds them, so that an experiment can combine the code
// of one version of a file with the tests of another.

// rustTestAttribute matches an attribute such as #[test] or #[cfg(test)].
var rustTestAttribute = lazy.Regexp(
	`^#\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)`,
)

// rustBlockStart matches the start of an item or a statement that may end with a block and no semicolon.
var rustBlockStart = lazy.Regexp(`^(?:pub\b\s*(?:\([^)]*\))?\s*)?(?:\{|[\w:]+!|` +
	`(?:fn|mod|impl|struct|enum|union|trait|const|async|unsafe|extern|if|for|while|loop|match)\b)`)

// A rustTest is an item that is compiled only for tests, such as `#[cfg(test)] mod tests { … }`.
type rustTest struct {
	// start and end are byte offsets in the file. The range includes the space and the comments before the item.
	start, end int
	// scope joins the headings of the blocks around the item, as in "mod a {impl B {". It is empty at the top level.
	scope string
}

// A Rust value is a source file in which the test items have been found.
type Rust struct {
	text  string
	tests []rustTest
	// scopeEnds has the offset at which each scope closes.
	scopeEnds map[string]int
}

// ParseRust finds the test items of a Rust file. A text that lex rejects has none.
func ParseRust(text string) Rust {
	r := Rust{text: text, scopeEnds: map[string]int{"": len(text)}}
	f, ok := lex("file.rs", text)
	if !ok {
		return r
	}
	const longestAttribute = 200
	scopes := []string{""} // It is the stack of the scopes that are open.
	itemStart := 0         // It is the offset just past the previous item.
	for i := 0; i < len(f.code); i++ {
		scope := scopes[len(scopes)-1]
		switch f.code[i] {
		case '{':
			heading := strings.Join(strings.Fields(f.code[itemStart:i+1]), " ")
			scopes = append(scopes, scope+heading)
			itemStart = i + 1
		case '}':
			if len(scopes) > 1 {
				r.scopeEnds[scope] = i
				scopes = scopes[:len(scopes)-1]
			}
			itemStart = i + 1
		case ';':
			itemStart = i + 1
		case '#':
			if strings.HasPrefix(f.code[i:], "#![") { // An inner attribute does not belong to the item after it.
				i = closingBracket(f.code, i+len("#!"))
				itemStart = min(i+1, len(f.code))
			} else if rustTestAttribute().MatchString(f.code[i:min(len(f.code), i+longestAttribute)]) {
				end := rustItemEnd(f.code, i)
				if !isRustItem(f.code[i:end]) {
					continue
				}
				r.tests = append(r.tests, rustTest{start: itemStart, end: end, scope: scope})
				itemStart = end
				i = end - 1 // The loop goes on at end.
			}
		}
	}
	return r
}

// isRustItem reports whether code, which starts with attributes, is an item or a statement. It is false for a field,
// a variant, a match arm or a parameter. Those count as code even if only tests have them, because their order matters
// and [Rust.WithTestsOf] would change it.
func isRustItem(code string) bool {
	for strings.HasPrefix(code, "#[") {
		attributeEnd := min(closingBracket(code, len("#"))+1, len(code))
		code = strings.TrimSpace(code[attributeEnd:])
	}
	return strings.HasSuffix(code, ";") || rustBlockStart().MatchString(code)
}

// rustItemEnd returns the offset just past the item or statement whose attributes begin at start.
func rustItemEnd(code string, start int) int {
	for i := start; i < len(code); i++ {
		switch code[i] {
		case '(', '[':
			i = closingBracket(code, i)
		case '{':
			end := min(closingBracket(code, i)+1, len(code))
			if strings.HasPrefix(code[end:], ";") {
				end++
			}
			return end
		case ';':
			return i + 1
		case '}', ')': // The block or the list around the item ends.
			return i
		}
	}
	return len(code)
}

// closingBracket returns the offset of the bracket that closes the one at open, or the length of code if none does.
func closingBracket(code string, open int) int {
	depth := 0
	for i := open; i < len(code); i++ {
		switch code[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return len(code)
}

// TestLines returns the numbers of the lines that belong to test items.
func (r Rust) TestLines() map[int]bool {
	lines := map[int]bool{}
	for _, test := range r.tests {
		item := strings.TrimLeft(r.text[test.start:test.end], " \t\r\n")
		itemStart := test.end - len(item)
		first := 1 + strings.Count(r.text[:itemStart], "\n")
		for n := range strings.Count(item, "\n") + 1 {
			lines[first+n] = true
		}
	}
	return lines
}

// OnlyTests returns a copy of the file's lines in which all are empty but those of test items.
func (r Rust) OnlyTests(lines []string) []string {
	tests := make([]string, len(lines))
	for number := range r.TestLines() {
		tests[number-1] = lines[number-1]
	}
	return tests
}

// WithTestsOf returns the file's text with its own test items replaced by those of another version of the file.
// Each item goes to the end of its enclosing block, or to the end of the file if this version lacks that block.
func (r Rust) WithTestsOf(other Rust) string {
	type edit struct {
		start, end int
		text       string
	}
	var edits []edit
	for _, test := range r.tests {
		edits = append(edits, edit{start: test.start, end: test.end}) // An edit without text deletes.
	}
	for _, test := range other.tests {
		at, found := r.scopeEnds[test.scope]
		if !found {
			at = len(r.text)
		}
		edits = append(edits, edit{start: at, end: at, text: "\n" + other.text[test.start:test.end] + "\n"})
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(r.text[done:e.start] + e.text)
		done = e.end
	}
	return out.String() + r.text[done:]
}
