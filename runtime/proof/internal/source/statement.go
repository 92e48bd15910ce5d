package source

import (
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// One kind of fault is to drop a statement. This file finds where a statement starts and ends. It has no parser, and
// goes by brackets and by how lines start and end.

// A style is what must be known about a language to put faults into it.
type style struct {
	// emptyStatement takes the place of a dropped statement.
	emptyStatement string
	// braces says that a block of statements is in curly brackets. That is not so in Python, where those hold data.
	braces bool
	// topLevel says that a statement can stand outside any function.
	topLevel bool
	// semicolons says that every statement ends with a semicolon.
	semicolons bool
	// commands says that a line of plain words is a statement, as in a shell script.
	commands bool
	// flips gives the replacements for each comparison and boolean constant.
	flips map[string][]string
}

func styleOf(extension string) style {
	switch extension {
	case ".py":
		return style{emptyStatement: "pass", topLevel: true, flips: flips}
	case ".sh", ".bash", ".zsh":
		return style{emptyStatement: ":", braces: true, topLevel: true, commands: true, flips: shellFlips}
	case ".go", ".kt", ".scala", ".swift":
		return style{braces: true, flips: flips}
	case ".rs", ".java", ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cs", ".dart", ".zig":
		return style{emptyStatement: ";", braces: true, semicolons: true, flips: flips}
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".php", ".pl", ".pm":
		return style{emptyStatement: ";", braces: true, topLevel: true, flips: flips}
	}
	return style{braces: true, topLevel: true, flips: flips}
}

// A codeLine is a line that has code on it, without the white space and comments around that code.
type codeLine struct {
	number int
	start  int // start is the offset of code in the file.
	code   string
	// depth counts the brackets that are open before the line, and depthAfter those that are open after it.
	depth, depthAfter int
	// inside is the innermost bracket that is open before the line.
	inside bracket
}

type bracket struct {
	kind byte // kind is the opening character, or zero outside all brackets.
	// declaresType says that the bracket holds the members of a type, which are not statements.
	declaresType bool
}

// typeHeading matches the text before a curly bracket that opens a type's members.
var typeHeading = lazy.Regexp(`\b(?:struct|interface|enum|trait|union)\b[^(){}]*$|^(?:export )?(?:declare )?type\b`)

// splitLines returns the lines that have code on them. The comments and strings in code must be blanked out.
func splitLines(code string) []codeLine {
	var lines []codeLine
	open := []bracket{{}} // It is the stack of open brackets. Its first entry stands for the top level.
	number, offset := 0, 0
	for raw := range strings.Lines(code) {
		number++
		trimmed := strings.TrimLeft(raw, " \t")
		line := codeLine{
			number: number,
			start:  offset + len(raw) - len(trimmed),
			code:   strings.TrimRight(trimmed, " \t\r\n"),
			depth:  len(open) - 1,
			inside: open[len(open)-1],
		}
		offset += len(raw)
		for i, c := range []byte(line.code) {
			switch {
			case c == '(' || c == '[' || c == '{':
				declaresType := c == '{' && typeHeading().MatchString(line.code[:i])
				open = append(open, bracket{kind: c, declaresType: declaresType})
			case (c == ')' || c == ']' || c == '}') && len(open) > 1:
				open = open[:len(open)-1]
			}
		}
		line.depthAfter = len(open) - 1
		if line.code != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// statementEnd returns the index of the last line of the statement that begins at lines[first]. If no statement begins
// there, it returns first and false.
func (s style) statementEnd(lines []codeLine, first int) (last int, ok bool) {
	line := lines[first]
	inBlock := s.braces && line.inside.kind == '{' && !line.inside.declaresType
	atTop := s.topLevel && line.depth == 0
	if !inBlock && !atTop {
		return first, false
	}
	if first > 0 && s.continues(lines[first-1], line) {
		return first, false
	}
	for last = first; last < len(lines); last++ {
		switch end := lines[last]; {
		case end.depthAfter < line.depth: // The line also closes the block around the statement.
			return first, false
		case end.depthAfter > line.depth: // A bracket of the statement is still open.
			continue
		case last+1 == len(lines) || !s.continues(end, lines[last+1]):
			return last, true
		}
	}
	return first, false
}

// continues reports whether a line belongs to the same statement as the line before it.
func (s style) continues(before, line codeLine) bool {
	lastByte := before.code[len(before.code)-1]
	switch {
	case s.commands:
		return lastByte == '\\' || lastByte == '|' || strings.HasSuffix(before.code, "&&")
	case lastByte == ';' || lastByte == '{' || lastByte == ':':
		return false
	case strings.HasSuffix(before.code, "++"), strings.HasSuffix(before.code, "--"):
		return false
	case s.semicolons && lastByte != '}':
		return true
	}
	endsWithOperator := strings.IndexByte(`,\+-*/%&|=<.?`, lastByte) >= 0 || strings.HasSuffix(before.code, "=>")
	startsWithOperatorOrString := strings.IndexByte(`.?:&|+"`, line.code[0]) >= 0
	return endsWithOperator || startsWithOperatorOrString
}

var (
	// notDroppable matches the start of a declaration or of a control structure. Without a declaration the code
	// would fail for a missing name, which says nothing about the tests. It also matches a line that starts with
	// punctuation other than *, ( or $.
	notDroppable = lazy.Regexp(`^(?:[^\w*($]|\w+(?:, \w+)* :=|(?:import|from|use|using|package|mod|export|pub|` +
		`public|private|protected|static|readonly|declare|extern|const|let|var|val|local|type|def|fn|func|fun|` +
		`function|class|impl|module|async|if|elif|elsif|else|unless|for|foreach|while|until|do|done|then|fi|` +
		`switch|select|match|case|esac|default|when|try|catch|except|finally|with|end|assert|debug_assert\w*|` +
		`set|source)(?:$|[\s(!:;]))`)
	// hasEffect matches a call, an assignment or a jump.
	hasEffect = lazy.Regexp(`[(=]|\+\+|--|<-|^(?:return|break|continue|raise|throw|yield|del|delete)\b`)
	// emptyReturn matches a return of None or undefined. Dropping it often changes nothing, as the function's end
	// returns the same.
	emptyReturn = lazy.Regexp(`^return (?:None|undefined);?$`)
)

// canDrop reports whether the lines of a statement are worth dropping.
func (s style) canDrop(statement []codeLine) bool {
	first, last := statement[0].code, statement[len(statement)-1].code
	lastByte := last[len(last)-1]
	endsWithBlock := strings.HasSuffix(first, "{") && lastByte == '}'
	blockIsValue := strings.Contains(first, "=") || strings.HasPrefix(first, "return")
	switch {
	case notDroppable().MatchString(first), emptyReturn().MatchString(first):
		return false
	case endsWithBlock && !blockIsValue:
		// This is the definition of a method or of a shell function.
		return false
	case s.commands:
		isCasePattern := strings.Count(first, ")") > strings.Count(first, "(") || strings.HasSuffix(last, ";;")
		startsHereDocument := strings.Contains(first, "<<")
		return !startsHereDocument && !isCasePattern
	case s.semicolons && lastByte != ';', lastByte == ',', lastByte == ':':
		// This is no whole statement. It may be a block's value, an item of a list or a label.
		return false
	}
	return hasEffect().MatchString(first) || hasEffect().MatchString(last)
}
