package console

import (
	"ctestrun/internal/result/phrase"
)

// maxNamed is how many files or folders a line of --watch names.
const maxNamed = 5

// Changed begins a round of --watch.
func (c *Console) Changed(files []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.print("")
	c.print(c.style.line(cyan, "Changed", Printable(phrase.SomeOf(files, maxNamed))))
}

// Cancelled stands for the summary of a round that an edit has outdated.
func (c *Console) Cancelled() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	c.print(c.style.line(dim, "Cancelled", c.style.paint(dim, "by an edit")))
}

// Waiting ends a round.
func (c *Console) Waiting(folders []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.print(c.style.line(cyan, "Waiting", "for an edit in "+Printable(phrase.SomeOf(folders, maxNamed))+c.style.remark("Ctrl-C ends")))
}
