package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proc"
)

// A sibling is a package outside the checkout that the repository depends on by its path, such as ../lib.
// This file finds the siblings, and makes them readable in the sandbox.

// manifestNames are the files in which a project can depend on a folder.
var manifestNames = []string{
	"go.mod", "go.work", "package.json", "Cargo.toml", "pyproject.toml", "setup.py", "requirements.txt",
	"requirements-dev.txt", "Gemfile", "pubspec.yaml", "mix.exs", "Package.swift", "build.zig.zon",
	"settings.gradle", "settings.gradle.kts",
}

// pathDependency finds the path in `replace x => ../x`, `"file:../x"`, `path = "../x"`, `-e ../x` and the like.
var pathDependency = lazy.Regexp(`(?m)(?:=>|\buse|\b(?:file|link|portal):(?://)?|\bpath\s*[=:]|-e|includeBuild\(?|^)` +
	`[ \t]*["']?((?:\.\.|/\w)[^\s"',;)}#\[]*)`)

// findSiblings returns the siblings that a checkout's manifests point to, directly or through the manifest of another
// sibling.
func findSiblings(root string, tracked []string) (siblings []string) {
	var manifests []string
	for _, name := range tracked {
		if slices.Contains(manifestNames, filepath.Base(name)) {
			manifests = append(manifests, filepath.Join(root, name))
		}
	}
	for i := 0; i < len(manifests); i++ { // The list grows as siblings are found.
		text := readText(manifests[i])
		for _, match := range pathDependency().FindAllStringSubmatch(text, -1) {
			path := filepath.Clean(match[1])
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(manifests[i]), path)
			}
			if proc.Contains(root, path) || slices.Contains(siblings, path) {
				continue
			}
			// A manifest is not trusted, and could name any folder of the user's. So the path must be a package: either
			// a folder with a manifest, or an archive.
			siblingManifests := manifestsIn(path)
			isArchive := slices.Contains([]string{".tgz", ".whl", ".gem"}, filepath.Ext(path))
			if len(siblingManifests) > 0 || isArchive {
				siblings = append(siblings, path)
				manifests = append(manifests, siblingManifests...)
			}
		}
	}
	return siblings
}

func manifestsIn(dir string) (manifests []string) {
	for _, name := range manifestNames {
		if exists(filepath.Join(dir, name)) {
			manifests = append(manifests, filepath.Join(dir, name))
		}
	}
	return manifests
}

// addSiblings adds the packages that the repository depends on by path, without their secrets.
func (b *builder) addSiblings() {
	for _, sibling := range b.checkout().siblings {
		if !b.mayShow(proc.ResolveSymlinks(sibling)) {
			continue
		}
		b.addDiscovered(sibling, Read)
		b.hideProjectSecrets(sibling)
		if !b.Support.hasMounts() {
			b.linkSibling(sibling)
		}
	}
}

// linkSibling makes a symbolic link, so that a path such as ../lib leads to the sibling from the workspace as it does
// from the checkout. It goes up two folders at most, because that is the folder that holds all workspaces.
func (b *builder) linkSibling(sibling string) {
	relative, err := filepath.Rel(b.workspace.Checkout, sibling)
	if err != nil || strings.HasPrefix(relative, "../../../") {
		return
	}
	link := filepath.Join(b.workspace.Dir, relative)
	// No link is needed if there is one already, to this sibling or to a sibling that contains it.
	if proc.ResolveSymlinks(link) != link || exists(link) {
		return
	}
	if makeFolders(filepath.Dir(link)) == nil {
		_ = os.Symlink(sibling, link) // If this fails, the build says which folder it misses.
	}
}
