package proof

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file recognises assertions in the code of tests, in any language. An assertion is a statement that judges a
// result, and fails the test if the result is wrong.

var (
	// assertion matches the statements with which languages and test libraries judge a result.
	assertion = lazy.Regexp(`(?i:\bassert)|\.should\b|\.(?:must|wont)_|#\[should_panic|\b(?:require|expect|is|qt)\.\w|` +
		`(?:^|[^.\w])expect[(<]|^expect \{|\b(?:t|tb|tt|b|f)\.(?:Error|Fail)|\.Fatalf?\(|\b(?:pytest|self)\.fail|` +
		`\b(?:raises|warns|deprecated_call)\(|\bt\.(?:is|not|true|false|ok|like|regex|same|match|\w*[eE]qual|throws)`)
	// namedAssertion matches the name of a function that judges a result, unless its definition shows otherwise.
	namedAssertion = lazy.Regexp(
		`(?i:^_*(?:assert|expect|should|verify|check|require|ensure|fail)|snapshot|golden)|^(?:is|ok)$`,
	)
	// tautology matches a whole assertion that has only constants in it, such as `assert True`.
	tautology = lazy.Regexp(`(?i)^(?:self\.)?(?:assert[._]?(?:true|ok|eq|equals?)?!?|expect)[ (](?:t,)?` +
		`(?:true|false|\d+|"+|\)\.to\w+\(|[\s,=])+[()]*$`)
	// withoutMatcher matches an `expect(value)` after which nothing is said about the value.
	withoutMatcher = lazy.Regexp(`^expect\((?:[^()]|\([^()]*\))*\)$`)
	// abort matches a statement that fails a test. It is an assertion if it depends on a condition.
	abort = lazy.Regexp(`\b(?:raise|throw|panic)\b|\b[eE]xit\([^0)]`)
	// condition matches a line that starts a branch.
	condition = lazy.Regexp(`^(?:\} )?(?:if|elif|else|unless|case|default|except|catch)\b|^(?:_|\w+\(.*\)) =>`)

	// functionCall captures a call's receiver, its name, and its first argument if that is t, as Go's *testing.T is.
	functionCall = lazy.Regexp(`(?:(\w+|\))\.)?(\w+)!?\((t[,)])?`)
	// laterArgumentT matches a call that has t as an argument other than its first, and captures the call's name.
	// One level of parentheses is allowed in the arguments before it.
	laterArgumentT = lazy.Regexp(`(\w+)\((?:[^()]|\([^()]*\))*, t[,)]`)
	// definedName captures the name of a function that a line declares, or that it assigns to a variable.
	definedName = lazy.Regexp(`\b(?:def|func|fn|function|macro_rules!) (?:\([^()]*\) )?(\w+)|` +
		`\b(\w+) :?= (?:async )?(?:func|function\b|lambda\b|\(.*=>|\($|\|)`)
)

// testCode holds the lines of some tests, without comments and with strings blanked out.
type testCode []string

// An assertionFinder tells whether lines of tests can judge a result, directly or through the helpers that they call.
type assertionFinder struct {
	// helpers has the body of each function that the changed test files define, by its name. It also has the product's
	// changed functions, with a nil body, so that a name such as checkLimit is not taken for an assertion.
	helpers map[string]testCode
	// visited has the helpers that have been searched, since helpers may call each other.
	visited map[string]bool
	// hasGoTests says that some test names its *testing.T t. In other languages, t may be any variable.
	hasGoTests bool
}

// addHelpers records the functions that some code defines. It sets hasGoTests if one takes just t *testing.T.
func (a *assertionFinder) addHelpers(code testCode) {
	for i, line := range code {
		name := nameDefinedBy(line)
		if name == "" {
			continue
		}
		if strings.Contains(line, "(t *testing.T)") {
			a.hasGoTests = true
		}
		// A function ends at the next line that is indented no deeper, unless that line closes its parameters.
		following := code[i+1:]
		bodyLength := slices.IndexFunc(following, func(later string) bool {
			trimmed := strings.TrimSpace(later)
			return trimmed != "" && trimmed[0] != ')' && indentOf(later) <= indentOf(line)
		})
		if bodyLength < 0 {
			bodyLength = len(following)
		}
		a.helpers[name] = append(a.helpers[name], line)
		a.helpers[name] = append(a.helpers[name], following[:bodyLength]...)
	}
}

// nameDefinedBy returns the name of the function that a line defines, or "".
func nameDefinedBy(line string) string {
	match := definedName().FindStringSubmatch(line)
	if match == nil {
		return ""
	}
	return match[1] + match[2] // Only one of the two groups has matched.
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
		followsCondition := i > 0 && condition().MatchString(strings.TrimSpace(code[i-1]))
		if followsCondition || condition().MatchString(line) {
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

// statementAsserts reports whether a statement is an assertion, or calls a helper that has one.
func (a *assertionFinder) statementAsserts(statement string) bool {
	defined := nameDefinedBy(statement)
	for _, call := range functionCall().FindAllStringSubmatch(statement, -1) {
		receiver, name := call[1], call[2]
		hasArgumentT := call[3] != "" || a.hasLaterArgumentT(statement, name)
		// On any other receiver, a method such as Check is more likely to be the product's.
		onTest := slices.Contains([]string{"", "self", "this", "suite", "s"}, receiver)
		body, isKnown := a.helpers[name]
		switch {
		case !isKnown && (hasArgumentT || (onTest && namedAssertion().MatchString(name))):
			return true
		case !isKnown:
			continue
		case name != defined && !a.visited[name]: // A function's definition looks like a call, but is none.
			a.visited[name] = true
			if a.anyLineAsserts(body) {
				return true
			}
		}
		// This call leads to no new assertion. Its name is removed, so that the match below cannot take it for one.
		statement = strings.Replace(statement, name, "", 1)
	}
	return !importStatement().MatchString(statement) && assertion().MatchString(statement)
}

// hasLaterArgumentT reports whether a statement gives Go's *testing.T to the named function after other arguments.
func (a *assertionFinder) hasLaterArgumentT(statement, name string) bool {
	call := laterArgumentT().FindStringSubmatch(statement)
	return a.hasGoTests && call != nil && call[1] == name
}

// importStatement matches a statement that imports a package.
var importStatement = lazy.Regexp(`^(?:import|from|use)\b|= require\(`)
