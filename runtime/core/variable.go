package core

import (
	"slices"

	"github.com/muster/muster/runtime/lazy"
)

var variable = lazy.Regexp(`\$\{\w+\}`)

// Expand fills in each ${NAME} in a setting's value.
func Expand(value string, lookup func(name string) string) string {
	return variable().ReplaceAllStringFunc(value, func(ref string) string { return lookup(ref[2 : len(ref)-1]) })
}

// withheldVariables names the variables that hold the tokens of forges and of remote agents. No local agent or check
// inherits them.
func (s Settings) withheldVariables() []string {
	names := ForgeTokenVariables()
	for _, p := range s.Providers {
		if p.A2A != "" {
			Expand(p.Env["A2A_TOKEN"], func(name string) string {
				names = append(names, name)
				return ""
			})
		}
	}
	slices.Sort(names)
	return names
}
