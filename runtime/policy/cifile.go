package policy

import (
	"path"
	"slices"
	"strings"
)

// ciFolders hold the definitions of CI jobs, or scripts that only CI runs. They are at the top of a repository.
var ciFolders = []string{
	".github/workflows", ".github/actions", ".github/scripts",
	".gitea/workflows", ".gitea/actions", ".forgejo/workflows", ".forgejo/actions",
	".gitlab", ".circleci", ".buildkite", ".woodpecker", ".semaphore", ".teamcity", ".tekton", ".azure-pipelines",
	".builds", ".ci", "ci",
}

// ciFileNames are patterns for the names of files that define CI jobs, in any folder.
var ciFileNames = []string{
	"action.yml", "action.yaml", "*.gitlab-ci.yml", "jenkinsfile*", ".travis.yml", ".drone.*", ".woodpecker.y*ml",
	".cirrus.*", "azure-pipelines*.y*ml", "bitbucket-pipelines.yml", "appveyor.yml", ".appveyor.yml",
	"cloudbuild.y*ml", "buildspec.y*ml", "codemagic.yaml", "bitrise.yml",
}

// IsCIFile reports whether a path is one of CI's own files, which decide what runs with the repository's secrets.
// The path of one of their folders counts too, because a change could put a symbolic link there.
func IsCIFile(file string) bool {
	file = strings.ToLower(file)
	inCIFolder := slices.ContainsFunc(ciFolders, func(folder string) bool {
		replacesFolder := strings.HasPrefix(folder+"/", file+"/") // The path is the folder, or a folder above it.
		return replacesFolder || strings.HasPrefix(file, folder+"/")
	})
	return inCIFolder || slices.ContainsFunc(ciFileNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(file)) // The patterns are well formed.
		return matched
	})
}
