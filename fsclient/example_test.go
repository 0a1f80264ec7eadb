package fsclient_test

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/hicam/hicam/fsclient"
)

// With HICAM_URLS set, this reports 11 bytes written to the directory and 11 read from it.
func Example() {
	meter, err := fsclient.FromEnvironment()
	if err != nil {
		log.Print(err) // the meter is off, and the program goes on
	}
	defer func() { _ = meter.Close() }() // it logs what it could not deliver

	dir, err := os.MkdirTemp("", "trips")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// For HDFS: fsclient.Create(meter, "hdfs://nn1", name, client.Create)
	w, err := fsclient.Create(meter, "", filepath.Join(dir, "part-0.csv"), os.Create)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := io.WriteString(w, "Oslo,Bergen"); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	data, err := fs.ReadFile(meter.FS(os.DirFS(dir), dir), "part-0.csv")
	fmt.Println(string(data), err)
	// Output: Oslo,Bergen <nil>
}
