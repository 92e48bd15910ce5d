// Package filekind tells from a file's path what the file is for. It is pure, so the core can use it.
package filekind

import (
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/policy"
)

// Kind is what a file is for.
type Kind int

// The kinds of file.
const (
	// Other is any file that no other kind describes, such as data or a template.
	Other Kind = iota
	// Source is program text that is part of the product.
	Source
	// Test is a test, or something that only tests use: a helper, a fixture or a golden file.
	Test
	// CheckConfig says how the project is built or how its checks run, as a Makefile or pytest.ini does.
	CheckConfig
	// Manifest declares dependencies. Some manifests also configure the checks.
	Manifest
	// Generated is written by a tool, or copied from another project.
	Generated
	// Documentation is prose, an example program or a benchmark.
	Documentation
)

// Of returns the kind of the file at a slash-separated path from the repository's root.
func Of(file string) Kind {
	name := path.Base(file)
	folderAndName := path.Base(path.Dir(file)) + "/" + name
	switch {
	case IsVendored(file):
		return Generated
	case inFolder(file, fixtureFolders):
		return Test
	case policy.IsManifest(file):
		return Manifest
	case checkConfigNames.match(name), checkConfigPaths.match(folderAndName):
		return CheckConfig
	case isTest(file):
		return Test
	case generatedNames.match(name), inFolder(file, generatedFolders):
		return Generated
	case documentNames.match(strings.ToLower(name)) && !IsProgram(file), inDocumentFolder(file):
		return Documentation
	case IsProgram(file):
		return Source
	}
	return Other
}

// IsProgram reports whether a file's extension is that of a programming language.
func IsProgram(file string) bool { return programExtensions.match(path.Ext(file)) }

// IsVendored reports whether a file belongs to a dependency that is kept in the repository.
func IsVendored(file string) bool { return inFolder(file, vendorFolders) }

func isTest(file string) bool {
	name := path.Base(file)
	switch {
	case path.Ext(name) == ".go":
		// Go compiles a file such as test_mode.go into the product.
		return strings.HasSuffix(name, "_test.go") || inFolder(file, testFolders)
	case testNames.match(name):
		// Neither test-plan.md nor .github/workflows/test.yml is a test.
		isDocument := path.Ext(name) == ".md" || path.Ext(name) == ".rst"
		return !isDocument && !inFolder(file, githubFolder)
	case IsProgram(file) && (testProgramNames.match(name) || inFolder(file, specFolders)):
		return true
	}
	return inFolder(file, testFolders)
}

// inDocumentFolder reports whether a file is in a top-level folder such as docs or examples. A deeper folder does not
// count, since com/example is a common name for a Java package.
func inDocumentFolder(file string) bool {
	top, _, nested := strings.Cut(file, "/")
	return nested && documentFolders.match(top)
}

var (
	vendorFolders    = newPatterns(`vendor node_modules third_party`)
	generatedFolders = newPatterns(`dist generated __generated__`)
	documentFolders  = newPatterns(`doc docs example examples _examples bench benches benchmark benchmarks`)
	specFolders      = newPatterns(`spec specs`)
	githubFolder     = newPatterns(`.github`)
	fixtureFolders   = newPatterns(`
		testdata test-data test_data testcases fixture fixtures __fixtures__ __snapshots__ golden goldens`)
	testFolders = newPatterns(`
		test tests __tests__ __test__ __mocks__ mocks e2e cypress testsuite unittests *_tests *-tests *.Tests testutil
		testutils test-utils test_utils testhelper testhelpers androidTest integrationTest testFixtures`)

	// testNames mark a test whatever the file's extension is. testProgramNames do so only for a program.
	testNames = newPatterns(`
		test.* tests.* test_* test-* *_test.* *_tests.* *-test.* *.test.* *.tests.* *.test-d.* *.golden *.snap
		*.expected *.approved.* *.bats *.feature *.t conftest.py`)
	testProgramNames = newPatterns(`
		*.spec.* *_spec.* *-spec.* *.cy.* *Test.* *Tests.* *Spec.scala *Spec.kt *Spec.hs *IT.java testutil.*
		testutils.* tests_* *_unittest.* setupTests.* jest.setup.* vitest.setup.*`)

	checkConfigNames = newPatterns(`
		Makefile Makefile.* makefile GNUmakefile *.mk justfile Justfile .justfile Taskfile.y*ml Rakefile
		CMakeLists.txt meson.build pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py .coveragerc .flake8 mypy.ini
		.mypy.ini ruff.toml .ruff.toml .pylintrc pyrightconfig.json jest.config.* vitest.config.* vitest.workspace.*
		vite.config.* playwright.config.* cypress.config.* ava.config.* karma.conf.* .mocharc* .nycrc* .c8rc*
		.eslintrc* .eslintignore eslint.config.* biome.json* tsconfig*.json .golangci.* clippy.toml .clippy.toml
		.rspec .rubocop.yml phpunit.xml* .pre-commit-config.yaml .npmrc .yarnrc .yarnrc.yml`)
	checkConfigPaths = newPatterns(`.cargo/config .cargo/config.toml .config/nextest.toml`)

	generatedNames = newPatterns(`
		*.pb.go *.pb.*.go *.pb.cc *.pb.h *_pb2.py *_pb2_grpc.py *_pb.js *.gen.* *_gen.go *.generated.* *_generated.*
		zz_generated* *.min.js *.min.css *.d.ts *.g.dart *.designer.cs`)
	documentNames = newPatterns(`
		*.md *.mdx *.markdown *.rst *.adoc readme* changelog* changes* history* news* license* copying* authors*
		contributing* contributors*`)

	programExtensions = newPatterns(`
		.go .py .rs .js .jsx .mjs .cjs .ts .tsx .mts .cts .java .kt .scala .groovy .rb .php .c .h .cc .cpp .cxx .hpp
		.cs .swift .dart .zig .lua .pl .pm .sh .bash .zsh .ex .exs .erl .hs .ml .clj .jl .r .R .nim`)
)

// patterns is a list of patterns for [path.Match], whose only wildcard is the star.
type patterns []pattern

type pattern struct {
	glob string
	// literal is the longest part of glob without a star. Looking for it rules out most names quickly.
	literal string
}

// newPatterns reads a list that is separated by white space.
func newPatterns(list string) (all patterns) {
	for glob := range strings.FieldsSeq(list) {
		literal := slices.MaxFunc(strings.Split(glob, "*"), func(a, b string) int { return len(a) - len(b) })
		all = append(all, pattern{glob, literal})
	}
	return all
}

func (all patterns) match(name string) bool {
	for _, p := range all {
		if !strings.Contains(name, p.literal) {
			continue
		}
		// The patterns are constants, so none is malformed.
		if matched, _ := path.Match(p.glob, name); matched {
			return true
		}
	}
	return false
}

// inFolder reports whether the name of any folder above a file matches one of the patterns.
func inFolder(file string, folders patterns) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if folders.match(folder) {
			return true
		}
	}
	return false
}
