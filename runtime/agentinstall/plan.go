package agentinstall

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
)

// Source says how a provider is distributed.
type Source string

// These are the sources.
const (
	NPM     Source = "npm"
	PyPI    Source = "pypi"
	Archive Source = "archive"
)

// A Plan says exactly what would be installed, so that it can be shown first.
type Plan struct {
	Name     string   `json:"name"`
	Version  string   `json:"version"`
	Preset   string   `json:"preset,omitempty"`
	Source   Source   `json:"source"`
	Packages []string `json:"packages,omitempty"` // Each package has an exact version.
	// URL is where the archive is downloaded from.
	URL string `json:"url,omitempty"`
	// SHA256 is the archive's checksum, if the registry gives one.
	SHA256 string `json:"sha256,omitempty"`
	// Program is a path in the archive, or the name of a package's program. If it is empty, the program is looked up in
	// the package once that is installed.
	Program string            `json:"program,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// PlanForPreset returns the plan that installs the tested version of a preset.
func PlanForPreset(preset acp.Preset) Plan {
	_, version := splitPackage(preset.Packages[0])
	return Plan{
		Name:     preset.Name,
		Version:  version,
		Preset:   preset.Name,
		Source:   NPM,
		Packages: preset.Packages,
		Program:  preset.Command[0],
		Args:     preset.Command[1:],
	}
}

// These match only plain names and exact versions. Anything else could be an option, a URL or a range.
var (
	validPackage = regexp.MustCompile(`^(@[a-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?$`)
	validVersion = regexp.MustCompile(`^\d+(\.\d+)+[\w.+-]{0,64}$`)
)

// Plan returns the plan that installs an agent of the registry on this machine.
func (r Registry) Plan(name string) (Plan, error) {
	i := slices.IndexFunc(r.Agents, func(entry Entry) bool { return entry.ID == name })
	if i < 0 {
		return Plan{}, core.Invalidf("%q is neither a preset nor in the ACP registry: `muster providers` lists both", name)
	}
	entry := r.Agents[i]
	plan := Plan{Name: entry.ID, Version: entry.Version}
	if !validVersion.MatchString(entry.Version) {
		return plan, fmt.Errorf("the registry gives %s the version %q, which is not an exact one", name, entry.Version)
	}
	binary, hasBinary := entry.Distribution.Binary[platform()]
	switch {
	case hasBinary:
		return plan.fromArchive(binary)
	case entry.Distribution.NPX != nil:
		return plan.fromPackage(NPM, "@", *entry.Distribution.NPX)
	case entry.Distribution.UVX != nil:
		return plan.fromPackage(PyPI, "==", *entry.Distribution.UVX)
	}
	return plan, fmt.Errorf("the registry has no build of %s for %s", name, platform())
}

// platform returns the registry's name for this kind of machine.
func platform() string {
	architectures := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}
	return runtime.GOOS + "-" + cmp.Or(architectures[runtime.GOARCH], runtime.GOARCH)
}

// fromArchive completes the plan for an agent that is distributed as an archive.
func (p Plan) fromArchive(d binaryDistribution) (Plan, error) {
	p.Source = Archive
	p.URL = d.Archive
	p.SHA256 = strings.ToLower(d.SHA256)
	p.Program = filepath.Clean(d.Command)
	p.Args = d.Args
	p.Env = d.Env
	if !filepath.IsLocal(d.Command) {
		return p, fmt.Errorf("the registry starts %s with %q, which is not a file in its archive", p.Name, d.Command)
	}
	return p, nil
}

// fromPackage completes the plan for an agent that is distributed as a package. versionSeparator is what the
// installer expects between a package's name and its version.
func (p Plan) fromPackage(source Source, versionSeparator string, d packageDistribution) (Plan, error) {
	name, version := splitPackage(d.Package)
	if validVersion.MatchString(version) { // A tag such as "latest" is ignored, and the entry's version is used.
		p.Version = version
	}
	if !validPackage.MatchString(name) {
		return p, fmt.Errorf("the registry installs %s from %q, which is not the name of a package", p.Name, d.Package)
	}
	p.Source = source
	p.Packages = []string{name + versionSeparator + p.Version}
	p.Args = d.Args
	p.Env = d.Env
	// If the package is that of a preset, the agent is run with that preset.
	for _, preset := range acp.Presets() {
		presetPackage, _ := splitPackage(preset.Packages[0])
		if source == NPM && presetPackage == name {
			p.Preset = preset.Name
		}
	}
	return p, nil
}

// splitPackage splits NAME@VERSION or NAME==VERSION. The version is empty if there is none.
func splitPackage(spec string) (name, version string) {
	if name, version, found := strings.Cut(spec, "=="); found {
		return name, version
	}
	if at := strings.LastIndex(spec, "@"); at > 0 { // A leading "@" starts an npm scope, as in @scope/name.
		return spec[:at], spec[at+1:]
	}
	return spec, ""
}

// Describe returns the plan as rows of a label and a value. The values may come from the registry, so the caller must
// treat them as untrusted text. env is the environment from which [Dir] finds the folder to install into.
func (p Plan) Describe(env []string) [][]string {
	rows := [][]string{{"version", p.Version}}
	switch p.Source {
	case NPM:
		rows = append(rows, []string{"from", "npm: " + strings.Join(p.Packages, ", ")})
	case PyPI:
		rows = append(rows, []string{"from", "PyPI, with uv: " + strings.Join(p.Packages, ", ")})
	case Archive:
		rows = append(rows, []string{"from", p.URL}, []string{"sha256", cmp.Or(p.SHA256, "not given by the registry")})
	}
	rows = append(rows, []string{"into", filepath.Join(Dir(env), p.Name)})
	command := append([]string{cmp.Or(p.Program, "its program")}, p.Args...)
	rows = append(rows, []string{"starts", strings.Join(command, " ")})
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		rows = append(rows, []string{"sets", name + "=" + p.Env[name]})
	}
	return rows
}
