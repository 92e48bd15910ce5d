package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// InScope reports whether a file, named from the repository's root, is covered
// by a scope of paths and globs. A folder covers all below it, and an empty
// scope covers everything.
func InScope(scope []string, file string) bool {
	return len(scope) == 0 || slices.ContainsFunc(scope, func(entry string) bool { return covers(entry, file) })
}

// Protected reports whether a change to a file needs a person's approval. That is always so for the repository's
// muster.yaml, in any letter case, because macOS ignores the case of file names.
func Protected(patterns []string, file string) bool {
	return strings.EqualFold(path.Clean(file), "muster.yaml") || (len(patterns) > 0 && InScope(patterns, file))
}

// ValidScope says what is wrong with a scope entry, if anything.
func ValidScope(entry string) error {
	trimmed := strings.TrimSpace(entry)
	unescapedOpeningBrackets := strings.Count(trimmed, "[") - strings.Count(trimmed, `\[`)
	switch {
	case trimmed == "":
		return errors.New(`a path is empty: name a file, a folder or a glob, or "." for everything`)
	case path.IsAbs(trimmed) || strings.HasPrefix(trimmed, "~/"):
		return fmt.Errorf("path %q is absolute: write it from the repository's root", entry)
	case slices.Contains(strings.Split(trimmed, "/"), ".."):
		return fmt.Errorf(`path %q goes through "..": write it from the repository's root`, entry)
	case !doublestar.ValidatePattern(trimmed) && !doublestar.ValidatePattern(literalBrackets(trimmed)):
		return fmt.Errorf(`glob %q is malformed: close each "{", or put a backslash before it`, entry)
	case unescapedOpeningBrackets > strings.Count(trimmed, "]"):
		return fmt.Errorf(`glob %q is malformed: close each "[", or put a backslash before it`, entry)
	}
	return nil
}

// covers reports whether a scope entry names a file or a folder above it, as a path or as a glob.
func covers(entry, file string) bool {
	entry, file = path.Clean(strings.TrimSpace(entry)), path.Clean(file)
	if entry == "." || within(entry, file) {
		return true
	}
	if !strings.ContainsAny(entry, `*?[{\`) {
		return false
	}
	if globCovers(entry, file) {
		return true
	}
	// Brackets may be part of a name instead of a character class.
	return strings.Contains(entry, "[") && globCovers(literalBrackets(entry), file)
}

// overlap reports whether a scope entry lies in a denied path, or could hold it. The two are split at their slashes,
// and compared name by name until one of them ends. An entry that reaches a "**" in the denied path could hold that
// path, unless it names one file. Two globs for a name overlap only if one matches the other's text, so "a*" and "*b"
// do not.
func overlap(denied, entry string) bool {
	names := func(p string) []string { return strings.Split(path.Clean(strings.TrimSpace(p)), "/") }
	deniedNames, entryNames := names(denied), names(entry)
	for i, name := range entryNames[:min(len(deniedNames), len(entryNames))] {
		switch {
		case deniedNames[i] == "**":
			return covers(denied, entry) || !namesOneFile(entry)
		case name == "**", strings.Count(name, "{") > strings.Count(name, "}"):
			// This may match several names. A brace that is still open has a slash in it, as {a/b,c} has.
			return true
		case !covers(name, deniedNames[i]) && !covers(deniedNames[i], name):
			return false
		}
	}
	return true
}

// namesOneFile reports whether a scope entry has an extension and is no glob. Any other entry may be a folder.
func namesOneFile(entry string) bool {
	return path.Ext(entry) != "" && !strings.ContainsAny(entry, "*?{")
}

// globCovers reports whether a glob matches a file or a folder above it.
func globCovers(glob, file string) bool {
	return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
}

// literalBrackets escapes the brackets in a glob. In "app/[id]/*.tsx" they are part of a folder's name.
func literalBrackets(glob string) string {
	return strings.ReplaceAll(strings.ReplaceAll(glob, "[", `\[`), "]", `\]`)
}

// within reports whether a clean path is dir or lies below it.
func within(dir, p string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}
