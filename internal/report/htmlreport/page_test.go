package htmlreport

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"ctestrun/internal/result"
)

const (
	rowNames    = "#rows .name"
	chosenName  = "#detail > .name"
	besideNames = "#detail .list .test"
)

func TestInChromium(t *testing.T) {
	browser := startChromium(t)
	for _, c := range []struct {
		name  string
		check func(tab)
	}{
		{"leads with the verdict and the failures", checkLead},
		{"searches and sorts", checkTable},
		{"a click shows what overlapped", checkOverlap},
		{"overlaps keep to one node", checkNodes},
		{"keyboard", checkKeyboard},
		{"light and dark", checkThemes},
		{"narrow screen", checkNarrow},
		{"names and output are text", checkText},
		{"stacks", checkStacks},
		{"cached and traced", checkCached},
		{"no tests or no times", checkSparse},
		{"without scripts", checkWithoutScripts},
		{"20,000 noisy failures", checkManyFailures},
		{"100,000 tests", checkManyTests},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(newTab(browser, t)) })
	}
}

func checkLead(p tab) {
	p.open(smallRun())
	p.lists("h1", "Stopped the deadline passed")
	p.lists("#counts button", "✕1 failed", "○1 not started", "↻1 flaky", "✓3 passed", "–1 skipped")
	p.shows("#flaky pre", "listening")
	p.lists("#failures pre", "expected 4\ngot 5", "expected 4\ngot 6")
	p.lists("#flaky pre", "bind: Address already in use", "listening on 8080")
	p.shows("#failures", "1 test did not start")
	p.shows("#metrics", "bandwidth41.5")
	p.shows("#leftovers", "daemon")
	p.click("#steps summary")
	p.shows("#steps", "steps/engines.log")
	p.photograph("light")
}

func checkStacks(p tab) {
	hung := ran(result.Failed, 0, 1)
	hung.Stacks = "process 1: dead\n    wait  libc.so.6\n  > take<img src=x>  dead.c:14"
	p.open(&result.Run{Start: at(0), Tests: []result.Test{test("dead", hung)}})
	p.lists("#failures .stacks", hung.Stacks)
	p.shows("#failures .stacks b", "> take<img src=x>  dead.c:14")
}

func checkCached(p tab) {
	traced := ran(result.Failed, 0, 1)
	traced.Moot = "it was traced"
	kept := result.Attempt{Status: result.Passed, Cached: true, Output: "recorded"}
	p.open(&result.Run{Start: at(0), Tests: []result.Test{test("kept", kept), test("again", traced, ran(result.Passed, 1, 2))}})
	p.lists("#counts button", "✓2 passed")
	p.shows("header .facts", "1 cached")
	p.click("#rows .row")
	p.shows("#detail", "does not count: it was traced")
	p.search("cached")
	p.lists(rowNames, "kept")
	p.shows("#rows", "cached")
	p.click("#rows .row")
	p.shows("#detail pre", "recorded")
}

func checkTable(p tab) {
	p.open(smallRun())
	p.lists(rowNames, "Parse.Case10", "Late.Arrival", "Net.Client", "Parse.Case9")
	p.click("#columns > :nth-child(4) button")
	p.lists(rowNames, "Parse.Case9", "Net.Server", "Bench.AllReduce")
	p.search("PARSE case")
	p.click("#columns > :nth-child(2) button")
	p.lists(rowNames, "Parse.Case9", "Parse.Case10")
	p.click("#columns > :nth-child(2) button")
	p.lists(rowNames, "Parse.Case10", "Parse.Case9")
	p.lists("#shown", "2 of 7")
	p.click("#counts button:nth-child(4)")
	p.lists("#shown", "3 of 7")
	p.search("sockets")
	p.lists(rowNames, "Net.Server")
	p.press("?")
	p.lists("#rows", "No test matches.")
}

func checkOverlap(p tab) {
	p.open(smallRun())
	p.clickAt("canvas", 0.45, 0.42) // the first slot, at about 42 s
	p.lists(chosenName, "Net.Server")
	p.lists(besideNames, "✓Parse.Case9", "✕Net.Client")
	p.click("#detail .list > :last-child button")
	p.lists(chosenName, "Net.Client")
	p.lists("#rows [aria-selected=true] .name", "Net.Client")
	p.shows("#detail", "ran alone")
	p.photograph("chosen")

	p.clickAt("canvas", 0.45, 0.42)
	p.click("#zoom-in")
	p.click("#zoom-in")
	p.clickAt("canvas", 0.22, 0.42) // before zooming, Parse.Case10 was here
	p.lists(chosenName, "Net.Server")
	p.click("#zoom-fit")
	p.clickAt("canvas", 0.22, 0.42)
	p.lists(chosenName, "Parse.Case10")
	p.click("#detail .list button")
	p.lists(chosenName, "Bench.AllReduce")
	p.shows("#detail", "waited for 2.5 more")
}

func checkNodes(p tab) {
	run := &result.Run{Start: at(0)}
	for i := range 6 {
		a := ran(result.Passed, 0, float64(10-i))
		a.Node = fmt.Sprint("node", i%3)
		run.Tests = append(run.Tests, test(fmt.Sprint("t", i), a))
	}
	p.open(run)
	p.click("#rows .row")
	p.lists(besideNames, "✓t3")
	p.shows("#detail", "ran beside 1 test")
	p.photograph("nodes")
}

func checkKeyboard(p tab) {
	p.open(smallRun())
	for presses := 0; !eval[bool](p, `document.activeElement.localName === "canvas"`); presses++ {
		if presses > 50 {
			p.t.Fatal("Tab never reaches the timeline")
		}
		p.press(kb.Tab)
	}
	p.press(kb.ArrowRight, kb.ArrowDown, kb.ArrowRight)
	p.lists("#announce", "Net.Server, passed, 30.0 s")
	p.search("net", kb.Enter, kb.ArrowDown, kb.ArrowUp)
	p.lists(chosenName, "Net.Client")
	p.press(kb.Enter, kb.Tab, kb.Enter) // into the pane, to the first test that ran beside it
	p.lists(chosenName, "Net.Server")
	p.press(kb.Escape)
	p.shows("#detail", "Choose a test")
}

func checkThemes(p tab) {
	const look = `getComputedStyle(document.body).backgroundColor + document.querySelector("canvas").toDataURL()`
	prefer := func(scheme string) {
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		p.check(err)
	}
	prefer("light")
	p.open(smallRun())
	light := eval[string](p, look)
	prefer("dark")
	p.await(fmt.Sprintf("!%q.endsWith(document.querySelector('canvas').toDataURL())", light))
	p.await(`getComputedStyle(document.body).backgroundColor.match(/\d+/g).every((level) => level < 64)`)
	p.click("#rows .row:nth-child(3)")
	p.photograph("dark")
	p.press(kb.Escape)
	p.click("#theme")
	p.await(fmt.Sprintf("%s === %q", look, light))
}

func checkNarrow(p tab) {
	run := smallRun()
	long := strings.Repeat("Long", 60)
	run.TestDir += long
	run.Problems = []string{long}
	for i := range run.Tests {
		run.Tests[i].Name += long[:20*i]
	}
	run.Tests[1].Attempts[0].Output = long
	p.do(chromedp.EmulateViewport(360, 740))
	p.open(run)
	p.click("#rows .row:nth-child(3)")
	p.shows("#detail pre", "bind")
	if overflow := eval[int](p, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); overflow > 0 {
		p.t.Errorf("the page is %d pixels wider than the screen", overflow)
	}
	p.photograph("narrow")
}

func checkText(p tab) {
	const markup = `</title></script><!--<img src=x onerror="alert(1)">{{script}}&amp;`
	a := failed(0, 1, markup+"\x00\xff\u202e")
	a.Message, a.Node, a.Metrics = markup, markup, []result.Metric{{Name: markup}}
	p.open(&result.Run{
		Start: at(0), Host: markup, TestDir: markup, Problems: []string{markup},
		Steps:     []result.Step{{Name: markup, Log: markup, Attempt: a}},
		Leftovers: []result.Leftover{{Name: markup}},
		Tests: []result.Test{
			{Name: markup + "\n\xff", Suite: markup, Class: markup, Labels: []string{markup}, Attempts: []result.Attempt{a}},
			test("__proto__", result.Attempt{Status: markup}),
		},
	})
	p.click("#rows .row")
	p.lists("#reason", markup)
	p.lists(rowNames, markup+`\u{a}`+"\uFFFD", "__proto__")
	p.shows("#detail pre", markup+`\u{0}`+"\uFFFD"+`\u{202e}`)
	if n := p.count("img"); n > 0 {
		p.t.Errorf("text became %d elements", n)
	}
}

func checkSparse(p tab) {
	p.open(&result.Run{})
	p.lists("h1", "No tests no test was selected")
	p.open(&result.Run{Tests: []result.Test{test("from JUnit", result.Attempt{Status: result.Passed})}})
	p.lists("#headline", "Passed")
	p.lists("section:not([hidden]) h2", "Tests")
	p.click("#rows .row")
	p.lists(chosenName, "from JUnit")
}

func checkWithoutScripts(p tab) {
	_, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	p.check(err)
	run := smallRun()
	run.Tests[1].Name = "vector<int>"
	address, _ := save(p.t, run)
	p.do(chromedp.Navigate(address))
	p.lists("h1", "Stopped the deadline passed")
	p.lists("#plain li code", "vector<int>", "Late.Arrival")
}

func checkManyFailures(p tab) {
	if size := p.open(largeRun(20_000, 1, 100_000)); size >= 10_000_000 {
		p.t.Errorf("the page has %d bytes", size)
	}
	p.shows("#failures pre", "the last line")
	p.await(`document.querySelector("#failures pre").textContent.length > 4000`)
	p.click("#failures .list > p button")
	p.shows("#failures", "Show more (19,890 left)")
}

func checkManyTests(p tab) {
	run := largeRun(100_000, 9000, 2000)
	p.open(run)
	p.click("#rows .row")
	p.press(kb.End)
	p.await(`document.querySelector("#rows [aria-selected=true]")?.ariaRowIndex === "100001"`)
	p.photograph("large")
	p.search("_case99999", kb.Enter)
	p.lists(chosenName, run.Tests[99_999].Name)
	p.shows("#detail pre", "RUN")
	p.click("#detail .attempt button")
	p.photograph("zoomed")
	if n := p.count("*"); n > 2000 {
		p.t.Errorf("the page has %d elements", n)
	}
}

// BenchmarkOpen times a page from navigation until it shows the first failure's output.
func BenchmarkOpen(b *testing.B) {
	browser := startChromium(b)
	eachSize(b, func(b *testing.B, run *result.Run) {
		p := newTab(browser, b)
		address, size := save(b, run)
		for b.Loop() {
			p.visit(address)
			p.shows("#failures pre", "the last line")
		}
		b.ReportMetric(float64(size)/1e6, "MB")
	})
}
