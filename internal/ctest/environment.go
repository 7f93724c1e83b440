package ctest

import (
	"os"
	"strings"

	"ctestrun/internal/proc/environ"
)

// OwnEnv is what ENVIRONMENT and ENVIRONMENT_MODIFICATION change in base, as environ spells changes.
func (t *Test) OwnEnv(base environ.List) []string {
	changes := t.Env()
	unmodified := base.With(changes...)
	for _, modification := range t.list("ENVIRONMENT_MODIFICATION") {
		name, operation, _ := strings.Cut(modification, "=")
		operation, value, _ := strings.Cut(operation, ":")
		old, set := base.With(changes...).Get(name), true
		kind, side, _ := strings.Cut(strings.Replace(operation, "_list", "", 1), "_")
		separator := map[string]string{"path": string(os.PathListSeparator), "cmake": ";"}[kind]
		if old == "" {
			separator = ""
		}
		switch {
		case operation == "reset":
			value, set = unmodified.Lookup(name)
		case operation == "unset":
			set = false
		case side == "append":
			value = old + separator + value
		case side == "prepend":
			value += separator + old
		}
		if set {
			name += "=" + value
		}
		changes = append(changes, name)
	}
	return changes
}
