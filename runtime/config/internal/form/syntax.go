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

var parserError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// fixes pairs words of the parser's messages with what usually mends them.
var fixes = [][2]string{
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

var startsJSON = regexp.MustCompile(`^\s*[\[{]\s*["{]`)

// strays are what comes along with text pasted from a page or a chat.
var strays = []struct {
	*regexp.Regexp
	fix string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^[ \t]*//`), "a comment starts with #, not //"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "replace the no-break space with a plain one"},
}

func syntaxError(file, text string, err error) error {
	// A stray is to blame only if the fault goes with it, since a text value may hold one.
	for _, stray := range strays {
		if at := stray.FindStringIndex(
			text,
		); at != nil &&
			firstFault(stray.ReplaceAllString(text, "$1 #")).Error() != err.Error() {
			return posAt(file, text, at[0]).Errorf("not valid YAML: %s", stray.fix)
		}
	}
	if startsJSON.MatchString(text) {
		if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			return posAt(file, text, int(bad.Offset)-1).Errorf("not valid JSON: %v", bad)
		}
	}
	parts := parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	pos, cause := Pos{file, faultyLine(text, max(line, 1), err)}, parts[2]
	if strings.Contains(cause, "max depth") {
		return tooDeep(pos)
	}
	for _, fix := range fixes {
		if strings.Contains(cause, fix[0]) {
			cause += ": " + fix[1]
			break
		}
	}
	return pos.Errorf("not valid YAML: %s", cause)
}

func posAt(file, text string, offset int) Pos {
	return Pos{file, 1 + strings.Count(text[:offset], "\n")}
}

// faultyLine finds the first line by which the text fails as the whole does. The
// parser names only a line at or before the start of the enclosing block, or none.
func faultyLine(text string, from int, fault error) int {
	ends := []int{0}
	for line := range strings.Lines(text) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	last := len(ends) - 1
	from = min(from, last)
	return from + sort.Search(last-from, func(i int) bool {
		return firstFault(text[:ends[from+i]]).Error() == fault.Error()
	})
}

// firstFault is io.EOF for a valid text.
func firstFault(text string) (err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); err == nil; {
		err = decoder.Decode(new(yaml.Node))
	}
	return err
}
