// Command client is another module's program. It writes a metered file of 11 bytes, reports
// two users to the URL that it is given, and prints its own count of them.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/hicam/hicam/bitmapagg"
	"github.com/hicam/hicam/fsclient"
	"github.com/hicam/hicam/reporter"
)

func main() {
	r, err := reporter.New(reporter.Options{URLs: os.Args[1:], Tags: map[string]string{"app": "go"}, CloseTimeout: time.Minute})
	check(err)
	meter, err := fsclient.New(r)
	check(err)
	w, err := fsclient.Create(meter, "", "trips.csv", os.Create)
	check(err)
	_, err = io.WriteString(w, "Oslo,Bergen")
	check(err)
	check(w.Close())

	users := bitmapagg.New(bitmapagg.Hash64)
	for _, user := range []string{"ann", "dee", "ann"} {
		check(users.Add(user))
		check(r.AddMember("users", nil, bitmapagg.Hash64, user))
	}
	check(meter.Close())
	check(r.Close())
	fmt.Println(users.Count())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
