package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file reads the English text of a task, to see whether the task asks for tests to be removed.

// Foreseen reports whether a task asks for the change that a finding is about, so that the finding is excused.
//
// A large file, a link and a file that is no longer ignored are foreseen if the task names the file.
//
// Removed or disabled tests are foreseen if the text has a verb such as "remove" that is not negated. The verb's object
// must be one of these:
//   - all of the finding's tests, by name;
//   - their file, or a folder that holds it;
//   - "the tests", if the text places them in that file or folder;
//   - "the tests", if the text names no other path for them, and an entry of the scope covers the file. An entry that
//     covers the whole repository does not count.
//
// No other finding is ever foreseen.
func Foreseen(f Finding, taskText string, scope []string) bool {
	if f.Rule == LargeFile || f.Rule == LinkOut || f.Rule == Unignored {
		return namesFile(f.Path, taskText, scope)
	}
	if f.Rule != TestsRemoved || f.Path == omittedPath {
		return false
	}
	named := map[string]bool{} // It holds every word in the object of a removing verb.
	for _, phrase := range removals(taskText, f.Tests) {
		if namesPlace(phrase.object, f.Path) || phrase.coversTests(f, scope) {
			return true
		}
		for _, word := range phrase.object {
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

// These are lists of words, separated by spaces.
const (
	removingVerbs = `remove removes removing delete deletes deleting drop drops dropping
		disable disables disabling skip skips skipping retire retires`
	removedVerbs = "removed deleted dropped disabled skipped retired gone"
	negations    = `not never no nor without avoid cannot don't doesn't mustn't shouldn't won't can't
		nothing none stop prevent if unless`
	prepositions = "from in under within inside of for to on at that which by"
	// phraseEnders are the words that end a removalPhrase. What follows them is kept, or is about something else.
	phraseEnders = `add adding update updating fix fixing write writing keep keeping leave leaving make making ensure run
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
	name = strings.ReplaceAll(strings.ToLower(name), ".", " ")
	words := textWord().FindAllString(name, -1)
	return strings.Join(words, "\x00")
}

// removals finds the phrases in a text that remove something. Each of the test names counts as one word there.
func removals(text string, names []string) (all []removalPhrase) {
	text = strings.ToLower(text)
	text = strings.ReplaceAll(text, "’", "'")
	text = strings.ReplaceAll(text, "no longer", "") // Its "no" does not negate a removal.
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

// joinLists repeats a line that ends in a colon before each item of the list below it. Below "Remove these:", the item
// "- TestA" becomes "Remove these: TestA".
func joinLists(text string) string {
	var out strings.Builder
	heading := ""
	for line := range strings.Lines(text) {
		bullet := listItem().FindString(line)
		trimmed := strings.TrimSpace(line)
		switch {
		case bullet != "":
			line = heading + " " + line[len(bullet):]
		case strings.HasSuffix(trimmed, ":") && len(trimmed) <= maxHeadingBytes:
			heading = trimmed
		default:
			heading = ""
		}
		out.WriteString(line)
	}
	return out.String()
}

const (
	maxHeadingBytes = 200 // joinLists does not repeat a longer line.
	maxPhraseWords  = 200 // A phrase reaches no further than this from its verb.
)

// clauseRemovals finds phrases such as "remove X" and "X must be removed" in one clause, up to its first negation.
func clauseRemovals(words []string) (all []removalPhrase) {
	for i, word := range words {
		previous := ""
		if i > 0 {
			previous = words[i-1]
		}
		var phrase []string
		switch {
		case inList(negations, word):
			return all
		case inList(removingVerbs, word) && !inList("the a an", previous): // After an article, "skip" is a noun.
			following := words[i+1 : min(len(words), i+maxPhraseWords)]
			phrase = phraseAfterVerb(following)
		case inList(removedVerbs, word) && inList("is are be been get gets", previous):
			preceding := words[max(0, i-maxPhraseWords) : i-1]
			phrase = phraseBeforePassiveVerb(preceding)
		default:
			continue
		}
		objectEnd := slices.IndexFunc(phrase, func(word string) bool { return inList(prepositions, word) })
		if objectEnd < 0 {
			objectEnd = len(phrase)
		}
		all = append(all, removalPhrase{object: phrase[:objectEnd], where: phrase[objectEnd:]})
	}
	return all
}

func endsPhrase(word string) bool { return inList(phraseEnders, word) }

// phraseAfterVerb returns the X of "remove X", given the words that follow the verb.
func phraseAfterVerb(words []string) []string {
	if end := slices.IndexFunc(words, endsPhrase); end >= 0 {
		return words[:end]
	}
	return words
}

// phraseBeforePassiveVerb returns the X of "X must be removed", given the words that precede "be".
func phraseBeforePassiveVerb(words []string) []string {
	for len(words) > 0 && inList("must should will can may to has have", words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	for i, word := range slices.Backward(words) {
		if endsPhrase(word) {
			return words[i+1:]
		}
	}
	return words
}

// namesPlace reports whether words name a file or a folder above it.
func namesPlace(words []string, file string) bool {
	file = strings.ToLower(file)
	for i, word := range words {
		next := ""
		if i+1 < len(words) {
			next = words[i+1]
		}
		isPath := strings.ContainsAny(word, "/*") && strings.Trim(word, "./*") != "" // "./" and "**" name no one place.
		isFolderName := inList("folder directory package module crate", next)        // An example is "the legacy package".
		switch {
		case word == path.Base(file), isPath && covers(word, file), isFolderName && inFolder(file, word):
			return true
		}
	}
	return false
}

// coversTests reports whether the phrase removes "the tests" of a place that holds the finding's tests.
func (p removalPhrase) coversTests(f Finding, scope []string) bool {
	meansTests := func(word string) bool {
		switch {
		case inList("tests specs", word):
			return true
		case inList("test spec", word):
			return len(f.Tests) <= 1
		default:
			// If a decorator was added to a test, the diff does not show the test's name. Any test's name will do then.
			isTestName := strings.HasPrefix(word, "test_") && !strings.Contains(word, ".")
			return len(f.Tests) == 0 && isTestName
		}
	}
	at := slices.IndexFunc(p.object, meansTests)
	if at < 0 {
		return false
	}
	following := p.object[at+1:]
	if len(following) > 0 && !inList("and too also file files cases case", following[0]) {
		return false // "The test helper" is not a test.
	}
	if namesPlace(p.where, f.Path) {
		return true
	}
	namesOtherPlace := slices.ContainsFunc(p.where, func(word string) bool { return strings.ContainsAny(word, "/.") })
	if namesOtherPlace {
		return false
	}
	return slices.ContainsFunc(scope, func(entry string) bool {
		coversEverything := strings.Trim(entry, "./* ") == ""
		return !coversEverything && covers(entry, f.Path)
	})
}
