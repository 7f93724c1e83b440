package preset

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// common holds the fields of every kind of preset.
type common struct {
	Name        string
	Inherits    names
	Hidden      bool
	DisplayName string
	Environment map[string]*string
	Condition   optionalCondition

	file      string
	inherited bool // its parents' values are filled in
}

// configurePreset has only the fields that matter to tests.
type configurePreset struct {
	common
	Generator string
	BinaryDir string
}

type testPreset struct {
	common
	ConfigurePreset             string
	InheritConfigureEnvironment *bool
	Configuration               string
	OverwriteConfigurationFile  []string
	Output                      output
	Filter                      struct {
		Include *include
		Exclude exclude
	}
	Execution execution
}

// In the types below nil and "" mean unset, so that a parent's value applies.

type output struct {
	ShortProgress, Debug, OutputOnFailure, Quiet, LabelSummary, SubprojectSummary *bool
	Verbosity, OutputLogFile, OutputJUnitFile, TestOutputTruncation               string
	MaxPassedTestOutputSize, MaxFailedTestOutputSize, MaxTestNameWidth            *int
}

type include struct {
	Name, Label string
	Index       *index
	UseUnion    bool
}

type exclude struct {
	Name, Label string
	Fixtures    *struct{ Any, Setup, Cleanup string }
}

type execution struct {
	StopOnFailure, EnableFailover, InteractiveDebugging, ScheduleRandom *bool
	ResourceSpecFile, ShowOnly, NoTestsAction                           string
	TestLoad, Timeout                                                   *int
	Jobs                                                                *jobs
	Repeat                                                              *repeat
	TestPassthroughArguments                                            []string
}

type repeat struct {
	Mode  string
	Count int
}

// names is a list that may be written as one string.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*n = names{""}
		return json.Unmarshal(data, &(*n)[0])
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// jobs is a number, or "" to let ctest choose.
type jobs string

func (j *jobs) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	if _, err := strconv.ParseUint(string(data), 10, 32); err != nil {
		return errors.New(`jobs must be a whole number or ""`)
	}
	*j = jobs(data)
	return nil
}

// index is the value of -I: the name of a file, or the numbers of an object.
type index string

func (i *index) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(i))
	}
	var numbers struct {
		Start, End, Stride json.Number
		SpecificTests      []json.Number
	}
	if err := json.Unmarshal(data, &numbers); err != nil {
		return err
	}
	var specific []string
	for _, number := range numbers.SpecificTests {
		specific = append(specific, string(number))
	}
	*i = index(strings.Join([]string{string(numbers.Start), string(numbers.End), string(numbers.Stride), strings.Join(specific, ",")}, ","))
	return nil
}
