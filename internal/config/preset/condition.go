package preset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"ctestrun/internal/ctest/pattern"
)

// optionalCondition tells a null condition, which keeps a parent's from applying, from none.
type optionalCondition struct {
	given bool
	value *condition
}

func (o *optionalCondition) UnmarshalJSON(data []byte) error {
	o.given = true
	return json.Unmarshal(data, &o.value)
}

type condition struct {
	Type                    string
	Value                   bool
	LHS, RHS, String, Regex string
	List                    []string
	Conditions              []*condition
	Condition               *condition
}

func (c *condition) UnmarshalJSON(data []byte) error {
	if value, err := strconv.ParseBool(string(data)); err == nil {
		*c = condition{Type: "const", Value: value}
		return nil
	}
	type object condition // without this method
	return json.Unmarshal(data, (*object)(c))
}

func (m *macros) holds(o optionalCondition) bool { return o.value == nil || m.evaluate(o.value) }

func (m *macros) evaluate(c *condition) bool {
	if c == nil {
		c = &condition{}
	}
	switch c.Type {
	case "const":
		return c.Value
	case "equals", "notEquals":
		return (m.expand(c.LHS) == m.expand(c.RHS)) == (c.Type == "equals")
	case "inList", "notInList":
		wanted := m.expand(c.String)
		found := slices.ContainsFunc(c.List, func(item string) bool { return m.expand(item) == wanted })
		return found == (c.Type == "inList")
	case "matches", "notMatches":
		text := m.expand(c.String)
		p, err := pattern.Compile(m.expand(c.Regex))
		if err != nil {
			m.fail(err)
			return false
		}
		return p.Match(text) == (c.Type == "matches")
	case "anyOf":
		return slices.ContainsFunc(c.Conditions, m.evaluate)
	case "allOf":
		return !slices.ContainsFunc(c.Conditions, func(each *condition) bool { return !m.evaluate(each) })
	case "not":
		return !m.evaluate(c.Condition)
	}
	m.fail(fmt.Errorf("unknown type of condition %q", c.Type))
	return false
}
