package proof

import (
	"slices"
	"strings"
)

var (
	// assertion matches the statements with which languages and test libraries judge a result.
	assertion = lazy(`(?i:\bassert)|\.should\b|\.(?:must|wont)_|#\[should_panic|\b(?:require|expect|is|qt)\.\w|` +
		`(?:^|[^.\w])expect[(<]|^expect \{|\b(?:t|tb|tt|b|f)\.(?:Error|Fail)|\.Fatalf?\(|\b(?:pytest|self)\.fail|` +
		`\b(?:raises|warns|deprecated_call)\(|\bt\.(?:is|not|true|false|ok|like|regex|same|match|\w*[eE]qual|throws)`)
	// namedAssertion matches the name of a function that judges a result, unless its definition shows otherwise.
	namedAssertion = lazy(`(?i:^_*(?:assert|expect|should|verify|check|require|ensure|fail)|snapshot|golden)|^(?:is|ok)$`)
	// tautology matches a whole assertion that has only constants in it, such as `assert True`.
	tautology = lazy(`(?i)^(?:self\.)?(?:assert[._]?(?:true|ok|eq|equals?)?!?|expect)[ (](?:t,)?` +
		`(?:true|false|\d+|"+|\)\.to\w+\(|[\s,=])+[()]*$`)
	// withoutMatcher matches an `expect(value)` after which nothing is said about the value.
	withoutMatcher = lazy(`^expect\((?:[^()]|\([^()]*\))*\)$`)
	// abort matches a statement that fails a test. It is an assertion if it depends on a condition.
	abort = lazy(`\b(?:raise|throw|panic)\b|\b[eE]xit\([^0)]`)
	// condition matches a line that starts a branch.
	condition = lazy(`^(?:\} )?(?:if|elif|else|unless|case|default|except|catch)\b|^(?:_|\w+\(.*\)) =>`)

	// functionCall captures a call's receiver, its name, and the test's handle if that is passed first.
	functionCall = lazy(`(?:(\w+|\))\.)?(\w+)!?\((t[,)])?`)
	// definedName captures the name of a function that a line declares, or that it assigns to a variable.
	definedName = lazy(`\b(?:def|func|fn|function|macro_rules!) (?:\([^()]*\) )?(\w+)|` +
		`\b(\w+) :?= (?:async )?(?:func|function\b|lambda\b|\(.*=>|\($|\|)`)
)

// testCode is the text of some tests, without comments and with strings blanked out.
type testCode []string

// An assertionFinder tells whether lines of tests can judge a result, directly or through the helpers that they call.
type assertionFinder struct {
	// helpers has the body of each function that the changed test files define. A function of the product has no body.
	helpers map[string]testCode
	// visited has the helpers that have been searched, since helpers may call each other.
	visited map[string]bool
}

// addHelpers records the functions that some code defines.
func (a *assertionFinder) addHelpers(code testCode) {
	for i, line := range code {
		name := nameDefinedBy(line)
		if name == "" {
			continue
		}
		// A function ends at the next line that is indented no deeper, unless that line closes its parameters.
		size := slices.IndexFunc(code[i+1:], func(later string) bool {
			trimmed := strings.TrimSpace(later)
			return trimmed != "" && trimmed[0] != ')' && indentOf(later) <= indentOf(line)
		})
		if size < 0 {
			size = len(code) - i - 1
		}
		a.helpers[name] = append(a.helpers[name], code[i:i+1+size]...)
	}
}

func nameDefinedBy(line string) string {
	match := definedName().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// anyLineAsserts reports whether some line of the code can judge a result.
func (a *assertionFinder) anyLineAsserts(code testCode) bool {
	for i := range code {
		if a.lineAsserts(code, i) {
			return true
		}
	}
	return false
}

// lineAsserts reports whether the line at an index can judge a result.
func (a *assertionFinder) lineAsserts(code testCode, i int) bool {
	line := strings.TrimSpace(code[i])
	if abort().MatchString(line) {
		isConditional := condition().MatchString(line) || (i > 0 && condition().MatchString(strings.TrimSpace(code[i-1])))
		if isConditional {
			return true
		}
	}
	// A chain of methods, such as a matcher, may go on in the next line.
	continues := i+1 < len(code) && strings.HasPrefix(strings.TrimSpace(code[i+1]), ".")
	for statement := range strings.SplitSeq(line, ";") {
		statement = strings.TrimSpace(statement)
		saysNothing := !continues && (tautology().MatchString(statement) || withoutMatcher().MatchString(statement))
		if !saysNothing && a.statementAsserts(statement) {
			return true
		}
	}
	return false
}

func (a *assertionFinder) statementAsserts(statement string) bool {
	defined := nameDefinedBy(statement)
	for _, call := range functionCall().FindAllStringSubmatch(statement, -1) {
		receiver, name, passesTest := call[1], call[2], call[3] != ""
		// On any other receiver, a method such as Check is more likely to be the product's.
		onTest := slices.Contains([]string{"", "self", "this", "suite", "s"}, receiver)
		body, isKnown := a.helpers[name]
		switch {
		case !isKnown && (passesTest || (onTest && namedAssertion().MatchString(name))):
			return true
		case !isKnown:
			continue
		case name != defined && !a.visited[name]:
			a.visited[name] = true
			if a.anyLineAsserts(body) {
				return true
			}
		}
		// A helper's name says nothing once its body is known.
		statement = strings.Replace(statement, name, "", 1)
	}
	return !isImport().MatchString(statement) && assertion().MatchString(statement)
}

var isImport = lazy(`^(?:import|from|use)\b|= require\(`)
