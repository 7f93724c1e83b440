package htmlreport

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

// startChromium starts a browser that can resolve no host.
func startChromium(t testing.TB) context.Context {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testkit.Need(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.StartTimeout(2 * time.Minute),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it does not start otherwise
	})
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// tab fails its test if the page throws, breaks its own policy or loads anything.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func newTab(browser context.Context, t testing.TB) tab {
	ctx, cancel := chromedp.NewContext(browser)
	var mu sync.Mutex
	var complaints []string
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		for _, complaint := range complaints {
			t.Error(complaint)
		}
	})
	p := tab{t, ctx}
	p.check(chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, "the page threw "+e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				complaints = append(complaints, "the browser said: "+e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasSuffix(e.Request.URL, "/report.html") && e.Request.URL != "data:," {
				complaints = append(complaints, "the page loaded "+e.Request.URL)
			}
		}
	}))
	p.do(chromedp.EmulateViewport(1280, 900))
	return p
}

// save writes the run's page, and returns its address and size.
func save(t testing.TB, run *result.Run) (address string, size int) {
	var page bytes.Buffer
	if err := Write(&page, run); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String(), page.Len()
}

func (p tab) visit(address string) {
	p.t.Helper()
	p.do(chromedp.Navigate(address))
	p.await(`!document.getElementById("plain")`)
}

func (p tab) open(run *result.Run) (size int) {
	p.t.Helper()
	address, size := save(p.t, run)
	p.visit(address)
	return size
}

func (p tab) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	p.check(chromedp.Do(p.ctx, steps...))
}

func eval[T any](p tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	p.check(err)
	return value
}

func (p tab) await(condition string) {
	p.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !eval[bool](p, "Boolean("+condition+")"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			p.t.Fatalf("never true: %s\nthe page says:\n%.3000s", condition, eval[string](p, "document.body.innerText"))
		}
	}
}

func textsOf(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map((e) => e.textContent)", selector)
}

// shows waits until an element that matches holds the text.
func (p tab) shows(selector, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf("%s.some((text) => text.includes(%q))", textsOf(selector), text))
}

// lists checks the texts of the first elements that match.
func (p tab) lists(selector string, want ...string) {
	p.t.Helper()
	got := eval[[]string](p, textsOf(selector))
	if !slices.Equal(got[:min(len(got), len(want))], want) {
		p.t.Fatalf("%s: got %q, want it to begin %q", selector, got, want)
	}
}

func (p tab) count(selector string) int {
	p.t.Helper()
	return eval[int](p, textsOf(selector)+".length")
}

// clickAt clicks at fractions of an element's width and height.
func (p tab) clickAt(selector string, across, down float64) {
	p.t.Helper()
	at := eval[[2]float64](p, fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center"});
		const box = element.getBoundingClientRect();
		[box.x + %g * box.width, box.y + %g * box.height]
	}`, selector, across, down))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.clickAt(selector, 0.5, 0.5)
}

func (p tab) press(keys ...string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// search goes to the search box by its shortcut and types. KeyEvent would type the slash
// even though the page prevents that.
func (p tab) search(keys ...string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"})
	p.check(err)
	p.press(keys...)
}

// photograph saves the page as NAME.png in the folder that CTESTRUN_TEST_SCREENSHOTS names, if any.
func (p tab) photograph(name string) {
	if dir := os.Getenv("CTESTRUN_TEST_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		p.check(err)
		p.check(os.WriteFile(filepath.Join(dir, name+".png"), png, 0o666))
	}
}
