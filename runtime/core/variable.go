package core

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file handles the references to environment variables in settings, which are written ${NAME}.

// variableReference matches ${NAME}.
var variableReference = lazy.Regexp(`\$\{\w+\}`)

// Expand fills in each ${NAME} in a setting's value.
func Expand(value string, lookup func(name string) string) string {
	return variableReference().ReplaceAllStringFunc(value, func(ref string) string { return lookup(variableName(ref)) })
}

// variablesIn returns the NAME of each ${NAME} in a setting's value.
func variablesIn(value string) (names []string) {
	for _, ref := range variableReference().FindAllString(value, -1) {
		names = append(names, variableName(ref))
	}
	return names
}

func variableName(ref string) string { return strings.Trim(ref, "${}") }

// withheldVariables names the variables that hold the tokens of forges and of remote agents. No local agent or check
// inherits them.
func (s Settings) withheldVariables() []string {
	names := ForgeTokenVariables()
	for _, p := range s.Providers {
		if p.A2A != "" {
			names = append(names, variablesIn(p.Env["A2A_TOKEN"])...)
		}
	}
	slices.Sort(names)
	return names
}
