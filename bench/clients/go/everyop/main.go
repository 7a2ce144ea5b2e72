// The program of every_op.py for Go. See there for its arguments and its output.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"hotledger"
)

const batchSize = 512

var overdraft, rows int64 = 1, 20

func fee(account string) []hotledger.Leg {
	return []hotledger.Leg{{From: account, To: "bench:fees", Amount: 2}}
}

func command(op, key, account, earlier string) hotledger.Command {
	switch op {
	case "open":
		return hotledger.Open{Account: key}
	case "credit":
		return hotledger.Credit{Key: key, Account: account, Amount: 1}
	case "deduct":
		return hotledger.Deduct{Key: key, Account: account, Amount: 1}
	case "transfer":
		return hotledger.Transfer{Key: key, Legs: fee(account)}
	case "hold":
		return hotledger.Hold{Key: key, Legs: fee(account), TTLMs: 86_400_000}
	case "capture":
		return hotledger.Capture{Key: key, Hold: earlier}
	case "release":
		return hotledger.Release{Key: key, Hold: earlier}
	case "refund":
		return hotledger.Refund{Key: key, Of: earlier}
	case "cancel":
		return hotledger.Cancel{Key: key}
	case "configure":
		return hotledger.Configure{Key: key, Account: account, Overdraft: &overdraft}
	case "balance":
		return hotledger.Balance{Account: account}
	case "lookup":
		return hotledger.Lookup{Key: earlier}
	case "statement":
		return hotledger.Statement{Account: account, Limit: &rows}
	case "holds":
		return hotledger.Holds{Account: account, Limit: &rows}
	case "accounts":
		return hotledger.Accounts{After: account, Limit: &rows}
	case "totals":
		return hotledger.Totals{}
	}
	panic(op)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	ledger, err := hotledger.Connect(ctx, os.Args[1], hotledger.Options{Token: os.Getenv("HOTLEDGER_TOKEN")})
	check(err)
	runs, err := os.ReadFile(os.Args[2])
	check(err)
	for _, run := range strings.Split(strings.TrimSpace(string(runs)), "\n\n") {
		words := strings.Fields(run)
		start := time.Now()
		for rest := words; len(rest) > 0; {
			batch := make([]hotledger.Command, 0, batchSize)
			for ; len(rest) > 0 && len(batch) < batchSize; rest = rest[4:] {
				batch = append(batch, command(rest[0], rest[1], rest[2], rest[3]))
			}
			replies, err := ledger.RunAll(ctx, batch...)
			check(err)
			for i := range replies {
				if !replies[i].OK() && replies[i].Status != hotledger.StatusCancelled {
					log.Fatal(replies[i])
				}
			}
		}
		fmt.Println(words[0], int(float64(len(words)/4)/time.Since(start).Seconds()))
	}
}
