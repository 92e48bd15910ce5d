package source

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// A Fault is a small change that a good test would notice.
type Fault struct {
	Line int
	// Description says what the fault does, as in "changing >= to >".
	Description string

	// The fault puts replacement in place of the file's bytes from start to end.
	start, end  int
	replacement string
}

// Apply returns the text that the fault was found in, with the fault put in.
func (f Fault) Apply(text string) string { return text[:f.start] + f.replacement + text[f.end:] }

// generatedMark matches the comment at the top of a generated file.
var generatedMark = lazy.Regexp(`@generated|DO NOT EDIT|(?i:\b(?:auto-?|automatically )generated\b)`)

// Faults returns a list of faults for each of the wanted lines of a file that can have one. The largest change to a
// line comes first. Faults leaves out comments, strings, logging and generated files.
func Faults(name, text string, wanted func(line int) bool) [][]Fault {
	const headerSize = 1000
	if generatedMark().MatchString(text[:min(len(text), headerSize)]) {
		return nil
	}
	f, ok := lex(name, text)
	if !ok {
		return nil
	}
	style := styleOf(path.Ext(name))
	lines := splitLines(f.code)
	var all [][]Fault
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		last, isStatement := style.statementEnd(lines, i)
		if logStatement().MatchString(line.code) {
			i = max(i, last) // This skips every line of the statement.
			continue
		}
		if !wanted(line.number) {
			continue
		}
		var faults []Fault
		if isStatement && style.canDrop(lines[i:last+1]) {
			faults = append(faults, Fault{
				Line:        line.number,
				Description: "dropping the statement",
				start:       line.start,
				end:         lines[last].start + len(lines[last].code),
				replacement: style.emptyStatement,
			})
		}
		faults = append(faults, tokenFaults(line, style)...)
		if len(faults) > 0 {
			all = append(all, faults)
		}
	}
	return all
}

// logStatement matches the start of a statement that writes to a log, such as log.Printf, console.warn or debug!.
var logStatement = lazy.Regexp(`^(?:(?:\w+(?:\(\))?(?:\.|->))*(?i:_*(?:log|logs|logger|logging|slog|klog|glog|logrus|` +
	`zap|console|tracing|warnings))(?:\(\))?(?:\.|::|->)(?i:\w*(?:trace|debug|info|warn|err|fatal|print|log|` +
	`exception|critical|with)\w*|V)\b|(?:trace|debug|info|warn|error|log|dbg)!|(?:log|debug|logf|debugf)\(|logger )`)

// flips gives the faults of each comparison and boolean constant: first its opposite, then a move of its boundary.
var flips = map[string][]string{
	"==": {"!="}, "!=": {"=="}, "===": {"!=="}, "!==": {"==="},
	"<": {">=", "<="}, "<=": {">", "<"}, ">": {"<=", ">="}, ">=": {"<", ">"},
	"true": {"false"}, "false": {"true"}, "True": {"False"}, "False": {"True"},
}

// shellFlips takes the place of flips in a shell script, where < and > redirect.
var shellFlips = map[string][]string{
	"-eq": {"-ne"}, "-ne": {"-eq"}, "==": {"!="}, "!=": {"="},
	"-lt": {"-ge", "-le"}, "-le": {"-gt", "-lt"}, "-gt": {"-le", "-ge"}, "-ge": {"-lt", "-gt"},
}

var (
	// tokenPattern matches a whole word, number or operator, so that the 2 of utf2 and the > of => are not matched alone.
	tokenPattern = lazy.Regexp(`-(?:eq|ne|lt|le|gt|ge)\b|\d[\w.]*\w|[\w$]+|[-<>=!]*[<>=]`)
	// capacityHint matches calls whose numbers change only how much memory is reserved.
	capacityHint = lazy.Regexp(`\b(?:with_capacity|reserve|Grow)\(|\bmake\((?:map|[^,]*, 0,)`)
)

// tokenFaults flips each comparison and boolean constant of a line, and moves each of its whole numbers by one.
func tokenFaults(line codeLine, style style) []Fault {
	var flipped, moved []Fault
	hasBoundary := false // The line has had a comparison such as < or >=.
	for _, span := range tokenPattern().FindAllStringIndex(line.code, -1) {
		start, end := span[0], span[1]
		before, token, after := line.code[:start], line.code[start:end], line.code[end:]
		change := func(to string) Fault {
			return Fault{
				Line:        line.number,
				Description: fmt.Sprintf("changing %s to %s", token, to),
				start:       line.start + start,
				end:         line.start + end,
				replacement: to,
			}
		}
		// Without spaces around it, a < or a > is more likely to belong to a type or a tag.
		spaced := strings.HasSuffix(before, " ") && strings.HasPrefix(after, " ")
		isBracket := (token == "<" || token == ">") && !spaced
		if replacements := style.flips[token]; len(replacements) > 0 && !isBracket {
			if len(replacements) > 1 { // Only a comparison with a boundary has two flips.
				hasBoundary = true
			}
			for _, to := range replacements {
				flipped = append(flipped, change(to))
			}
			continue
		}
		number, isNumber := wholeNumber(token, before, after)
		if !isNumber || capacityHint().MatchString(line.code) {
			continue
		}
		moved = append(moved, change(strconv.Itoa(number+1)))
		// A boundary can be wrong in either direction.
		if hasBoundary && number > 0 {
			moved = append(moved, change(strconv.Itoa(number-1)))
		}
	}
	return append(flipped, moved...)
}

// wholeNumber reads a token as a decimal constant. before and after are the rest of its line. It returns false for the
// number in pair.0, 2>&1, 0755 and ${1}.
func wholeNumber(token, before, after string) (int, bool) {
	isField := strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "..")
	isDescriptor := strings.HasSuffix(before, ">&") || strings.HasPrefix(after, ">")
	isOctal := len(token) > 1 && token[0] == '0'
	isShellParameter := strings.HasSuffix(before, "${")
	isIdentifier := token[0] == '_'
	if isField || isDescriptor || isOctal || isShellParameter || isIdentifier {
		return 0, false
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(token, "_", ""), 10, 32)
	return int(number), err == nil
}
