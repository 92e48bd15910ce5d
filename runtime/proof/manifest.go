package proof

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proof/filekind"
)

// A manifest such as package.json holds both the dependencies and the settings of the checks. tryOldChecks
// needs the attempt's dependencies with the base's settings, and this file builds such a manifest.

// hasCheckSettings reports whether a file is a manifest that can also say how the checks run.
func hasCheckSettings(f *changedFile) bool {
	names := []string{"package.json", "pyproject.toml", "setup.cfg", "Cargo.toml"}
	return f.kind == filekind.Manifest && slices.Contains(names, path.Base(f.path))
}

// withOldCheckSettings returns the new version of a manifest with the old version's settings for tests and linters.
// The dependencies stay as they are. differs is false if those settings have not changed, and the text is then unused.
func withOldCheckSettings(file string, before, after version) (text string, differs bool) {
	switch {
	case !before.exists || !after.exists:
		return "", false
	case path.Base(file) == "package.json":
		return withOldPackageSettings(before.text, after.text)
	}
	_, oldSettings := splitCheckSections(before.text)
	otherSections, newSettings := splitCheckSections(after.text)
	differs = !slices.Equal(strings.Fields(oldSettings), strings.Fields(newSettings)) // White space does not count.
	return otherSections + "\n" + oldSettings, differs
}

var (
	sectionHeading = lazy.Regexp(`^\[\[?[\w.:"' -]+\]\]?\s*(?:#.*)?$`)
	checkSection   = lazy.Regexp(`^\[\[?(?:tool[.:])?(?:pytest|coverage|tox|ruff|mypy|pyright|pylint|flake8|poe|` +
		`(?:workspace\.)?lints|profile\.test)\b`)
)

// splitCheckSections separates the sections of a TOML or INI file that configure tests and linters from the rest.
func splitCheckSections(text string) (otherSections, settings string) {
	var otherText, settingsText strings.Builder
	current := &otherText
	for line := range strings.Lines(text) {
		if sectionHeading().MatchString(strings.TrimSpace(line)) {
			current = &otherText
			if checkSection().MatchString(strings.TrimSpace(line)) {
				current = &settingsText
			}
		}
		current.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	return otherText.String(), settingsText.String()
}

// withOldPackageSettings is withOldCheckSettings for package.json.
func withOldPackageSettings(before, after string) (string, bool) {
	var oldPackage, newPackage map[string]json.RawMessage
	oldErr := json.Unmarshal([]byte(before), &oldPackage)
	newErr := json.Unmarshal([]byte(after), &newPackage)
	if oldErr != nil || newErr != nil {
		return "", false
	}
	if newPackage == nil { // The file holds the value null.
		newPackage = map[string]json.RawMessage{}
	}
	// wanted has the value that each setting must get. A nil value means that the setting must be absent.
	wanted := map[string]json.RawMessage{"scripts": withOldScripts(oldPackage["scripts"], newPackage["scripts"])}
	for _, key := range []string{"jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig", "eslintIgnore"} {
		wanted[key] = oldPackage[key]
	}
	// The other members stay as raw text, because the order of the keys in "exports" matters.
	differs := false
	for key, value := range wanted {
		if sameJSON(value, newPackage[key]) {
			continue
		}
		differs = true
		newPackage[key] = value
		if value == nil {
			delete(newPackage, key)
		}
	}
	if !differs {
		return "", false
	}
	merged, err := json.MarshalIndent(newPackage, "", "  ")
	return string(merged) + "\n", err == nil
}

// withOldScripts merges two versions of "scripts" in package.json. Every old script keeps its old command, even if
// the new version has removed it. An added script is kept, unless npm would run it before or after an old one, as it
// runs "pretest" before "test".
func withOldScripts(before, after json.RawMessage) json.RawMessage {
	var oldScripts, newScripts map[string]string
	if json.Unmarshal(before, &oldScripts) != nil {
		return after
	}
	if json.Unmarshal(after, &newScripts) != nil || newScripts == nil {
		return before
	}
	for name := range oldScripts {
		delete(newScripts, "pre"+name)
		delete(newScripts, "post"+name)
	}
	maps.Copy(newScripts, oldScripts)
	merged, _ := json.Marshal(newScripts) // A map of strings always has a JSON form.
	return merged
}

func sameJSON(a, b json.RawMessage) bool {
	var valueA, valueB any
	// A member that is missing fails to decode, and so counts as null.
	_ = json.Unmarshal(a, &valueA)
	_ = json.Unmarshal(b, &valueB)
	return reflect.DeepEqual(valueA, valueB)
}
