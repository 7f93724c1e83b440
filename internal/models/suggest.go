package models

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Suggestion is a model that a tree's test names hint at.
type Suggestion struct {
	Name, Include string
	Tests         int // how many Include selects
}

// maxSuggestions keeps a starter config on one screen.
const maxSuggestions = 12

// Suggest groups tests by the first telling word of their names, or by a word that
// is also a label. It returns the largest groups, sorted by name.
func Suggest(names, labels []string) []Suggestion {
	isLabel := map[string]bool{}
	for _, label := range labels {
		isLabel[strings.ToLower(label)] = true
	}
	split := make([][]string, len(names))
	uses := map[string]int{} // in how many names each word stands
	for i, name := range names {
		split[i] = words(name)
		for _, word := range split[i] {
			uses[word]++
		}
	}
	groups := map[string]int{}
	for _, all := range split {
		first := true
		for _, word := range all {
			// A word in nearly every name is the project's, and one in a single name is the test's.
			if uses[word] < 2 || uses[word]*10 > len(names)*9 || isFiller(word) {
				continue
			}
			if first || isLabel[strings.ToLower(word)] {
				groups[word]++
			}
			first = false
		}
	}

	var suggestions []Suggestion
	for _, word := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(groups[b]-groups[a], cmp.Compare(a, b))
	}) {
		name := strings.ToLower(word)
		taken := slices.ContainsFunc(suggestions, func(s Suggestion) bool { return s.Name == name })
		if !taken && groups[word] > 1 && len(suggestions) < maxSuggestions {
			include, tests := wholeWord(word, names)
			suggestions = append(suggestions, Suggestion{name, include, tests})
		}
	}
	slices.SortFunc(suggestions, func(a, b Suggestion) int { return cmp.Compare(a.Name, b.Name) })
	return suggestions
}

func isFiller(word string) bool {
	return len(word) < 2 || slices.Contains(
		[]string{"test", "tests", "unit", "unittest", "case", "suite", "check", "run", "basic", "simple", "all", "the"},
		strings.ToLower(word))
}

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// words cuts GptFP8Test.read_file into Gpt, FP8, Test, read and file, each once.
func words(name string) []string {
	var found []string
	for i := 0; i < len(name); {
		start := i
		skip := func(class func(byte) bool) {
			for i < len(name) && class(name[i]) {
				i++
			}
		}
		skip(isUpper)
		if i-start > 1 && i < len(name) && isLower(name[i]) {
			i-- // the last capital starts the next word
		} else {
			skip(isLower)
		}
		if i == start {
			i++
			continue
		}
		skip(isDigit)
		if word := name[start:i]; !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	return found
}

// wholeWord returns a pattern for the word, and how many names it selects. The pattern has
// bounds only where the word also stands inside a longer one, as Gpt does in Gptj.
func wholeWord(word string, names []string) (include string, tests int) {
	before, after := "", ""
	for _, name := range names {
		whole := false
		for from := 0; strings.Contains(name[from:], word); from++ {
			from += strings.Index(name[from:], word)
			end := from + len(word)
			joinsLeft := from > 0 && isLower(word[0]) && (isLower(name[from-1]) || isUpper(name[from-1]))
			joinsRight := end < len(name) && isLower(name[end]) && !isDigit(name[end-1])
			if joinsLeft {
				before = "(^|[^A-Za-z])"
			}
			if joinsRight {
				after = "([^a-z]|$)"
			}
			whole = whole || !joinsLeft && !joinsRight
		}
		if whole {
			tests++
		}
	}
	return before + word + after, tests
}
