package form

import (
	"encoding/json"
	"errors"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parserError splits the YAML parser's message into its line number, if it has one, and the cause.
var parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxAdvice pairs a phrase in the parser's message with the usual way to correct that error. The first match
// counts, and the empty phrase matches any message.
var syntaxAdvice = []struct{ phrase, fix string }{
	{"cannot start any token", "indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"},
	{"tab character", "indent with spaces, not tabs"},
	{"mapping values", `check the indentation, and put a value that holds ": " in quotes`},
	{"alphabetic or numeric", "put a value that starts with * or & in quotes"},
	{"unknown anchor", "put a value that starts with * in quotes"},
	{"expected ',' or", "close the bracket, and put values inside it that hold any of {}[],? in quotes"},
	{"escape", "use single quotes around text with a backslash"},
	{"end of stream", "close the quote"},
	{"control characters", "save the file as UTF-8 text"},
	{"", "check the indentation, and that a value which starts with a quote or a bracket is wholly inside quotes"},
}

// startsJSON matches text that was probably meant as JSON, because it starts like {" or [{.
var startsJSON = regexp.MustCompile(`^\s*[\[{]\s*["{]`)

// pasteLeftovers match what often comes along with text that is pasted from a web page or a chat.
var pasteLeftovers = []struct {
	*regexp.Regexp
	fix string
}{
	{Regexp: regexp.MustCompile("(?m)^```"), fix: "remove the Markdown fence"},
	{Regexp: regexp.MustCompile(`(?m)^[ \t]*//`), fix: "a comment starts with #, not //"},
	{Regexp: regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), fix: "replace the no-break space with a plain one"},
}

// syntaxError turns the YAML parser's error into one that names the line and says how to correct it.
func syntaxError(file, text string, err error) error {
	// A text value may hold a leftover legitimately, so one is blamed only if the error changes when the leftover
	// is replaced with the start of a comment.
	for _, leftover := range pasteLeftovers {
		at := leftover.FindStringIndex(text)
		if at == nil {
			continue
		}
		commentedOut := leftover.ReplaceAllString(text, "$1 #")
		if firstError(commentedOut).Error() != err.Error() {
			return posAt(file, text, at[0]).Errorf("not valid YAML: %s", leftover.fix)
		}
	}
	if startsJSON.MatchString(text) {
		jsonErr := json.Unmarshal([]byte(text), new(json.RawMessage))
		if syntaxErr, ok := errors.AsType[*json.SyntaxError](jsonErr); ok {
			// Offset counts the bytes that were read, including the one at fault.
			return posAt(file, text, int(syntaxErr.Offset)-1).Errorf("not valid JSON: %v", syntaxErr)
		}
	}
	parts := parserError.FindStringSubmatch(err.Error())
	reportedLine, _ := strconv.Atoi(parts[1]) // It is zero if the message has no line number.
	cause := parts[2]
	pos := Pos{File: file, Line: errorLine(text, max(reportedLine, 1), err)}
	if strings.Contains(cause, "max depth") {
		return tooDeep(pos)
	}
	for _, advice := range syntaxAdvice {
		if strings.Contains(cause, advice.phrase) {
			cause += ": " + advice.fix
			break
		}
	}
	return pos.Errorf("not valid YAML: %s", cause)
}

func posAt(file, text string, offset int) Pos {
	return Pos{File: file, Line: 1 + strings.Count(text[:offset], "\n")}
}

// errorLine finds the line that causes a syntax error. The parser names only the start of the enclosing block, or no
// line. So this searches for the fewest lines, from the top, that fail with the same error as the whole text. from is
// the first line that can be at fault.
func errorLine(text string, from int, cause error) int {
	ends := []int{0} // ends[n] is the offset at which line n ends.
	for line := range strings.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	last := len(ends) - 1
	from = min(from, last)
	return from + sort.Search(last-from, func(i int) bool {
		return firstError(text[:ends[from+i]]).Error() == cause.Error()
	})
}

// firstError returns the parser's first error. For a valid text that is io.EOF.
func firstError(text string) (err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for err == nil {
		err = decoder.Decode(new(yaml.Node))
	}
	return err
}
