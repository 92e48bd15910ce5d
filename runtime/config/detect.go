package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// projectCommands are the commands that install a repository's dependencies and check it. No command contains text
// from the repository, because Init trusts them before anyone has read them.
type projectCommands struct {
	install, checks []string
	// environmentPrefix goes before a command, so that the command finds the installed tools. It may be empty.
	environmentPrefix string
}

// checkout is the top folder of a repository.
type checkout string

// has reports whether any of the files exists.
func (c checkout) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(string(c), name))
		return err == nil
	})
}

// read returns the text of the files, joined. It skips those that cannot be read.
func (c checkout) read(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if text, err := readFile(filepath.Join(string(c), name)); err == nil {
			all.WriteString(text + "\n")
		}
	}
	return all.String()
}

// detectCommands works out a repository's commands from its manifests, lockfiles and Makefile.
func detectCommands(repo string) (found projectCommands) {
	c := checkout(repo)
	for _, language := range []projectCommands{c.golang(), c.node(), c.cargo(), c.python()} {
		found.install = append(found.install, language.install...)
		found.checks = append(found.checks, language.checks...)
		found.environmentPrefix += language.environmentPrefix
	}
	// A Makefile's target test or check replaces the other checks, since it has the flags that the tests need.
	makeChecks := c.makefileChecks()
	runsTests := slices.Contains(makeChecks, "make test") || slices.Contains(makeChecks, "make check")
	for i := range makeChecks {
		makeChecks[i] = found.environmentPrefix + makeChecks[i]
	}
	if runsTests {
		found.checks = makeChecks
	} else {
		found.checks = append(makeChecks, found.checks...)
	}
	return found
}

// makefileChecks returns a make command for each of the usual checking targets that the Makefile has.
func (c checkout) makefileChecks() (checks []string) {
	makefile := c.read("GNUmakefile", "Makefile", "makefile")
	for _, target := range []string{"lint", "check", "test"} {
		// This matches a rule that has the target, such as "test:" or "lint test::", but not the assignment "test :=".
		rule := regexp.MustCompile(`(?m)^(?:[\w./-]+ +)*` + target + `(?: +[\w./-]+)* *::?(?:[^=:]|$)`)
		if rule.MatchString(makefile) {
			checks = append(checks, "make "+target)
		}
	}
	return checks
}

func (c checkout) golang() projectCommands {
	if !c.has("go.mod") {
		return projectCommands{}
	}
	return projectCommands{checks: []string{"go vet ./...", "go test ./..."}}
}

func (c checkout) cargo() projectCommands {
	if !c.has("Cargo.toml") {
		return projectCommands{}
	}
	return projectCommands{checks: []string{"cargo test --workspace"}}
}

func (c checkout) node() (found projectCommands) {
	var manifest struct {
		Scripts        map[string]string
		PackageManager string
	}
	if json.Unmarshal([]byte(c.read("package.json")), &manifest) != nil {
		return found
	}
	declared, version, _ := strings.Cut(manifest.PackageManager, "@") // The field looks like "pnpm@9.1.0".
	manager, install := c.nodeManager(declared, version)
	found.install = []string{install}
	for _, name := range []string{"lint", "typecheck", "type-check", "test"} {
		// The test script that `npm init` writes always fails.
		if script := manifest.Scripts[name]; script != "" && !strings.Contains(script, "no test specified") {
			found.checks = append(found.checks, manager+" run "+name)
		}
	}
	return found
}

// nodeManager picks the package manager that package.json declares, or else the one whose lockfile is there, or else
// npm. The install command leaves a lockfile unchanged, because that change would be outside every task's scope. For
// the same reason it creates no lockfile, except with Yarn 2 and later, which cannot run a script without one.
func (c checkout) nodeManager(declared, version string) (manager, install string) {
	yarnLocked, yarnUnlocked := "yarn install --frozen-lockfile", "yarn install --no-lockfile"
	declaresYarn2OrLater := declared == "yarn" && version != "" && !strings.HasPrefix(version, "1.")
	if declaresYarn2OrLater || c.has(".yarnrc.yml") { // Yarn 1 does not use this file.
		yarnLocked, yarnUnlocked = "yarn install --immutable", "yarn install"
	}
	managers := []struct {
		name string
		// locked and unlocked are the install commands with and without a lockfile.
		locked, unlocked string
		lockfiles        []string
	}{
		{
			name:      "pnpm",
			locked:    "pnpm install --frozen-lockfile",
			unlocked:  "pnpm install --no-lockfile",
			lockfiles: []string{"pnpm-lock.yaml"},
		},
		{name: "yarn", locked: yarnLocked, unlocked: yarnUnlocked, lockfiles: []string{"yarn.lock"}},
		{
			name:      "bun",
			locked:    "bun install --frozen-lockfile",
			unlocked:  "bun install --no-save",
			lockfiles: []string{"bun.lock", "bun.lockb"},
		},
		// Without a lockfile, npm is left to the default after the loop.
		{name: "npm", locked: "npm ci", lockfiles: []string{"package-lock.json", "npm-shrinkwrap.json"}},
	}
	for _, m := range managers {
		if c.has(m.lockfiles...) && (declared == "" || declared == m.name) {
			return m.name, m.locked
		} else if declared == m.name && m.unlocked != "" {
			return m.name, m.unlocked
		}
	}
	return "npm", "npm install --no-package-lock"
}

func (c checkout) python() (found projectCommands) {
	pyproject := c.read("pyproject.toml")
	runTool := "python3 -m " // This prefix runs a tool in the project's environment.
	switch {
	case c.has("uv.lock"):
		found.install = []string{"uv sync --locked"}
		runTool = "uv run "
		found.environmentPrefix = runTool
	case c.has("poetry.lock") || strings.Contains(pyproject, "[tool.poetry"):
		found.install = []string{"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"}
		runTool = "poetry run "
		found.environmentPrefix = runTool
	default:
		if install := c.pipInstall(pyproject); install != "" {
			found.install = []string{install}
			runTool = ".venv/bin/python -m "
			found.environmentPrefix = ". .venv/bin/activate && "
		}
	}
	var tools []string
	if c.has("ruff.toml", ".ruff.toml") || strings.Contains(pyproject, "[tool.ruff") {
		tools = append(tools, "ruff")
		found.checks = append(found.checks, runTool+"ruff check .")
	}
	otherManifests := c.read("setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
	if c.has("pytest.ini", "conftest.py", "tests/conftest.py") || strings.Contains(pyproject+otherManifests, "pytest") {
		tools = append(tools, "pytest")
		found.checks = append(found.checks, runTool+"pytest")
	}
	// A new virtual environment lacks the tools that the user has installed for themselves, so pip installs them too.
	if strings.HasPrefix(runTool, ".venv/") && len(tools) > 0 {
		found.install[0] += " " + strings.Join(tools, " ")
	}
	return found
}

// pipInstall returns a command that gives a plain pip project a virtual environment of its own, or "" for any other
// project. The user's environment must not be used, because it may hold an editable install of their checkout.
func (c checkout) pipInstall(pyproject string) string {
	var targets []string
	for _, file := range []string{"requirements.txt", "requirements-dev.txt"} {
		if c.has(file) {
			targets = append(targets, "-r "+file)
		}
	}
	if c.has("setup.py") || strings.Contains(pyproject, "[project]") || strings.Contains(pyproject, "[build-system]") {
		targets = append(targets, "-e "+editableTarget(pyproject))
	}
	if len(targets) == 0 {
		return ""
	}
	return "python3 -m venv .venv && .venv/bin/python -m pip install " + strings.Join(targets, " ")
}

// editableTarget names the project itself, with those of the usual extras for testing that it declares.
func editableTarget(pyproject string) string {
	var parsed struct {
		Project struct {
			Extras map[string][]string `toml:"optional-dependencies"`
		}
	}
	_ = toml.Unmarshal([]byte(pyproject), &parsed) // A file that cannot be parsed declares no extras.
	extras := slices.DeleteFunc([]string{"dev", "test", "tests"}, func(name string) bool {
		return parsed.Project.Extras[name] == nil
	})
	if len(extras) == 0 {
		return "."
	}
	return "'.[" + strings.Join(extras, ",") + "]'"
}
