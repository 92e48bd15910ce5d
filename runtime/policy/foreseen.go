package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// Foreseen reports whether a task's text says that the task removes or disables the tests of a finding. The text must
// have a verb such as "remove" that is not negated. Its object must be those tests by name, their file, or a folder
// that holds it. The object may also be "the tests", in such a place or in a scope that covers the file. A large file,
// a link and a file that is no longer ignored are foreseen if the task names them. No other finding is ever foreseen.
func Foreseen(f Finding, taskText string, scope []string) bool {
	if f.Rule == LargeFile || f.Rule == LinkOut || f.Rule == Unignored {
		return namesFile(f.Path, taskText, scope)
	}
	if f.Rule != TestsRemoved || f.Path == omittedPath {
		return false
	}
	named := map[string]bool{}
	for _, r := range removals(taskText, f.Tests) {
		if namesPlace(r.object, f.Path) || r.coversTests(f, scope) {
			return true
		}
		for _, word := range r.object {
			named[word] = true
		}
	}
	return len(f.Tests) > 0 && !slices.ContainsFunc(f.Tests, func(name string) bool { return !named[oneWord(name)] })
}

// MentionsRemovingTests reports whether a task's words speak of removing or disabling tests, so that [Foreseen] might
// excuse a finding because of them.
func MentionsRemovingTests(taskText string) bool {
	aboutTests := func(word string) bool { return strings.Contains(word, "test") || strings.Contains(word, "spec") }
	return slices.ContainsFunc(removals(taskText, nil), func(p removalPhrase) bool {
		return slices.ContainsFunc(p.object, aboutTests)
	})
}

// A removalPhrase holds the words of "remove <object> from <where>".
type removalPhrase struct{ object, where []string }

const (
	removingVerbs = `remove removes removing delete deletes deleting drop drops dropping
		disable disables disabling skip skips skipping retire retires`
	removedVerbs = "removed deleted dropped disabled skipped retired gone"
	negations    = `not never no nor without avoid cannot don't doesn't mustn't shouldn't won't can't
		nothing none stop prevent if unless`
	prepositions = "from in under within inside of for to on at that which by"
	// otherWork are the words that end such a phrase. What follows them is kept, or is about something else.
	otherWork = `add adding update updating fix fixing write writing keep keeping leave leaving make making ensure run
		running check verify adjust rewrite port move create extend cover preserve so then while until when because except
		other instead not without pass passes passing still must should`
)

var (
	clauseEnd = lazy.Regexp(`[.;!?](?:\s+|$)|\n|\s(?:but|however)\s`)
	listItem  = lazy.Regexp(`^\s*(?:[-*]|\d+[.)])\s+`)
	// textWord matches a word or a path. It includes the NUL with which oneWord joins a test's name.
	textWord = lazy.Regexp(`[\p{L}\p{N}_./*@'\x00-]+`)
)

// oneWord joins a test's name, which may be a sentence, into one word.
func oneWord(name string) string {
	return strings.Join(textWord().FindAllString(strings.ReplaceAll(strings.ToLower(name), ".", " "), -1), "\x00")
}

// removals finds the phrases in a text that remove something. Each of the test names counts as one word there.
func removals(text string, names []string) (all []removalPhrase) {
	text = strings.NewReplacer("’", "'", "no longer", "").Replace(strings.ToLower(text))
	for _, name := range names {
		name = strings.ToLower(name)
		if strings.Contains(name, " ") {
			text = strings.ReplaceAll(text, name, oneWord(name))
		}
	}
	for _, clause := range clauseEnd().Split(joinLists(text), -1) {
		words := textWord().FindAllString(clause, -1)
		for i, word := range words {
			words[i] = strings.Trim(word, "'")
		}
		all = append(all, clauseRemovals(words)...)
	}
	return all
}

// joinLists repeats a line that ends in a colon before each item of the list below it.
func joinLists(text string) string {
	var out strings.Builder
	lead := ""
	for line := range strings.Lines(text) {
		item, trimmed := listItem().FindString(line), strings.TrimSpace(line)
		switch {
		case item != "":
			line = lead + " " + line[len(item):]
		case strings.HasSuffix(trimmed, ":") && len(trimmed) <= longestClause:
			lead = trimmed
		default:
			lead = ""
		}
		out.WriteString(line)
	}
	return out.String()
}

// longestClause is the most words that a phrase can have. It is also the most bytes in a line that joinLists repeats.
const longestClause = 200

// clauseRemovals finds phrases such as "remove X" and "X must be removed" in one clause, up to its first negation.
func clauseRemovals(words []string) (all []removalPhrase) {
	ends := func(word string) bool { return inList(otherWork, word) }
	for i, word := range words {
		var span []string
		switch {
		case inList(negations, word):
			return all
		case inList(removingVerbs, word) && (i == 0 || !inList("the a an", words[i-1])):
			span = words[i+1 : min(len(words), i+longestClause)]
			if end := slices.IndexFunc(span, ends); end >= 0 {
				span = span[:end]
			}
		case inList(removedVerbs, word) && i > 0 && inList("is are be been get gets", words[i-1]):
			span = words[max(0, i-longestClause) : i-1]
			for len(span) > 0 && inList("must should will can may to has have", span[len(span)-1]) {
				span = span[:len(span)-1]
			}
			for slices.ContainsFunc(span, ends) {
				span = span[slices.IndexFunc(span, ends)+1:]
			}
		default:
			continue
		}
		cut := slices.IndexFunc(span, func(word string) bool { return inList(prepositions, word) })
		if cut < 0 {
			cut = len(span)
		}
		all = append(all, removalPhrase{object: span[:cut], where: span[cut:]})
	}
	return all
}

// namesPlace reports whether words name a file or a folder above it.
func namesPlace(words []string, file string) bool {
	file = strings.ToLower(file)
	for i, word := range words {
		next := ""
		if i+1 < len(words) {
			next = words[i+1]
		}
		if word == path.Base(file) ||
			(strings.ContainsAny(word, "/*") && strings.Trim(word, "./*") != "" && covers(word, file)) ||
			(inList("folder directory package module crate", next) && inFolder(file, word)) {
			return true
		}
	}
	return false
}

// coversTests reports whether the phrase removes "the tests" of a place that holds the finding's tests.
func (p removalPhrase) coversTests(f Finding, scope []string) bool {
	at := slices.IndexFunc(p.object, func(word string) bool {
		// A diff does not show the name below an added decorator, so any test's name will do there.
		return inList("tests specs", word) || (inList("test spec", word) && len(f.Tests) <= 1) ||
			(len(f.Tests) == 0 && strings.HasPrefix(word, "test_") && !strings.Contains(word, "."))
	})
	if at < 0 || (at+1 < len(p.object) && !inList("and too also file files cases case", p.object[at+1])) {
		return false // "The test helper" is not a test.
	}
	if namesPlace(p.where, f.Path) {
		return true
	}
	elsewhere := slices.ContainsFunc(p.where, func(word string) bool { return strings.ContainsAny(word, "/.") })
	return !elsewhere && slices.ContainsFunc(scope, func(entry string) bool {
		return strings.Trim(entry, "./* ") != "" && covers(entry, f.Path)
	})
}
