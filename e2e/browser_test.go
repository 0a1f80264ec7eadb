package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// browser is a tab of headless Chromium that can reach only loopback.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string // the console's errors and warnings
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.WindowSize(1440, 900), chromedp.DisableGPU, chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listening.Wait()
	})
	b.do()
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.complaints = append(b.complaints, fmt.Sprintf("%s at %s:%d: %s", m.Type, m.URL, m.Line+1, m.Text))
			b.mu.Unlock()
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// inPage runs a JavaScript function in the page.
func inPage[T any](b *browser, function string, args ...any) T {
	b.t.Helper()
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		b.t.Fatal(err)
	}
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list)))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// readScript gives an element's text with every amount exact, and a | around each cell.
const readScript = `(selector) => {
	const read = (node) => {
		if (node instanceof Text) return node.data;
		const text = node.dataset.exact ?? [...node.childNodes].map(read).join("");
		return node.matches("td, dd, dt, .figure, .row > *, .legend > *, .tip .label, .tip .amount") ? "|" + text + "|" : text;
	};
	return [...document.querySelectorAll(selector)].map(read).join("").replace(/\|+/g, "|");
}`

// want waits until what a selector finds reads all of these.
func (b *browser) want(selector string, texts ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got := inPage[string](b, readScript, selector)
		i := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(got, text) })
		if i < 0 {
			return
		}
		if time.Now().After(deadline) {
			b.wantQuietConsole()
			b.t.Fatalf("at %s, %s\nreads %s\nand not %s", inPage[string](b, "() => location.href"), selector, got, texts[i])
		}
	}
}

// click presses the mouse on the element that a selector finds and that reads text.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	var at []float64
	eventually(b.t, fmt.Sprintf("%s that reads %q", selector, text), func() bool {
		at = inPage[[]float64](b, `(selector, text) => {
			const target = [...document.querySelectorAll(selector)].find((e) => e.textContent === text);
			if (!target || document.querySelector("[aria-busy]")) return [];
			target.scrollIntoView({ block: "center" });
			const box = target.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		}`, selector, text)
		return len(at) == 2
	})
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *browser) wantQuietConsole() {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 {
		b.t.Errorf("the console says:\n%s", strings.Join(b.complaints, "\n"))
	}
}
