#include "tools/csv/balance_file.h"

#include <fmt/core.h>

#include "bench/child_process.h"
#include "tests/support/dice.h"
#include "tests/support/testing.h"
#include "tools/csv/decimal.h"

namespace hotledger {
namespace {

// The rows as account=balance/overdraft:asset, or the complaint.
std::string Parsed(std::string_view text, BalanceFile file = {.scale = {2}}) {
  const ScratchFolder scratch;
  file.path = scratch / "in.csv";
  WriteFile(file.path, text);
  const auto source = LoadBalanceText(file);
  if (!source.ok()) return std::string(source.status().message());
  AssetScales scales(file.scale);
  const absl::StatusOr<BalanceTable> balances = ReadBalances(**source, scales, /*need_cover=*/true);
  if (!balances.ok()) return std::string(balances.status().message());
  std::string rows;
  for (const Row& row : balances->rows()) {
    rows += fmt::format("{}={}", row.account, row.balance);
    if (row.overdraft != 0) rows += fmt::format("/{}", row.overdraft);
    rows += balances->AssetOf(row) == "default" ? " " : ":" + balances->AssetOf(row) + " ";
  }
  return rows;
}

TEST(BalanceFile, AFileAsPeopleSaveItReadsAsACleanOne) {
  for (const std::string_view text : {
           "account,balance\n007,1500.00\n张三,1234567.5\n",
           "\xEF\xBB\xBF\"account\",balance\r\n007,1500\r\n张三,1234567.50",
           "account,balance\r007,1500.0000\r张三,+1234567.5\r",
           "account;balance\n007;1.500\n张三;1.234.567,50\n",
           "sep=;\naccount;balance\n007;1500,00\n张三;1\u00A0234\u00A0567,5\n",
           "balance\tnote\taccount\n1'500.00\t\t007\n1234567.5\ta, b\t张三\n",
           " Account , BALANCE\u00A0\n 007 , 1500 \n张三,\t1234567.5\n",
           "The \"final\" list\n\n,,\naccount,balance,\n\n007,1500,\n ,\n张三,1234567.5,\n",
           "account,balance\n007,\"1,500\"\n张三,\"1,234,567.50\"\n",
           "account,balance\n007,\"$1,500.00\",\n张三,\"$12,34,567.50\",\n",
           "\"a\nb\",account,balance,overdraft\n\"x\r\n\"\"y\"\"\",007,1500\n,张三,1234567.5,\n",
       }) {
    EXPECT_EQ(Parsed(text), "007=150000 张三=123456750 ") << text;
  }
}

TEST(BalanceFile, MarksThatKeepACellAsTextAreNotPartOfTheName) {
  for (const std::string_view text : {
           "account,balance\n\"=\"\"004417\"\"\",1820.40\n",
           "account,balance\n=\"004417\",=\"1,820.40\"\n",
           "=\"balance\";=\"account\"\r\n1820,40; =\"004417\" \r\n",
           "account\tbalance\n=\"004417\"\t1820.40",
           "account,balance\n\"004417     \t\",\"1,820.40   \t\",\n\"\t\",\"\t\",\n",
           "\"account\t\",\"\tbalance\"\n\"\t004417\",\"\t1820.40\"\n",
           "account,note,balance\n`004417,`a b,`1820.40\n`,`,`\n",
           "`account,`balance,`asset\n`004417,`1820.40,`\n",
           "account,balance\n`004417,1820.40\n",
           "account,balance\n'004417,'1820.40\n",
       }) {
    EXPECT_EQ(Parsed(text), "004417=182040 ") << text;
  }
  EXPECT_EQ(Parsed("account,asset,balance\n`ann,`CNY,`0.80\n=\"b\"\"o\",\"CNY\t\",1\n"),
            "ann=80:CNY b\"o=100:CNY ");
  // These only resemble marks.
  EXPECT_EQ(
      Parsed("account,balance\n\" a \",1\n\"b=\"\"c\"\"\",1\nd`,1\n'tis,1\n'`e,1\n''7,1\n", {}),
      " a =1 b=\"c\"=1 d`=1 'tis=1 `e=1 '7=1 ");
  for (const auto& [rows, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"`ann,5\n", "line 2: \"`ann\" may be a name that is marked as text"},
           {"\"=\"\"a\"\"&\"\"b\"\"\",5\n", "may be a name that is marked as text"},
           {"=\"\",5\n", "line 2: the account is empty"},
           {"a=\"b\",5\n", "line 2: a quote is out of place"},
           {"\"a\tb\",5\n", "line 2: \"account\" must be"},
           {"007,1\n=\"007\",2\n", "line 3: the account \"007\" is repeated from line 2"},
       }) {
    EXPECT_HAS(Parsed("account,balance\n" + rows), complaint);
  }
}

TEST(BalanceFile, AnAmountMayHaveAnyCurrencysSignOrCode) {
  const auto parsed = [](const std::string& amount) {
    return Parsed("account,balance,overdraft\na,\"" + amount + "\",9000\n");
  };
  for (const std::string currency :
       {"₦",  "₱",   "₫",   "₺",    "₴",   "฿",  "₿",        "＄",
        "R$", "US$", "NGN", "CHF",  "DEM", "kr", "kr.",        "zł",
        "Kč", "Rp",  "RM",  "руб.", "元",  "円", "F\u202FCFA", "ر.س.\u200F"}) {
    for (const std::string& amount : {currency + "2,300.50", currency + " 2,300.50",
                                      "2.300,50\u00A0" + currency, "2300.5" + currency}) {
      EXPECT_EQ(parsed(amount), "a=230050/900000 ") << amount;
    }
    for (const std::string& debt : {"-" + currency + "5", currency + " -5", "(" + currency + " 5)",
                                    "-5 " + currency, currency + " 5-", currency + " ( 5 )"}) {
      EXPECT_EQ(parsed(debt), "a=-500/900000 ") << debt;
    }
  }
  for (const char* five : {"$5 USD", "USD $5", "R5", "Rs.5", "S/.5"}) {
    EXPECT_EQ(parsed(five), "a=500/900000 ") << five;
  }
  EXPECT_EQ(parsed("$.50"), "a=50/900000 ");
  // In each of these, the letters may change the amount's size or sign, or are no currency.
  for (const char* unclear :
       {"5K", "5 L", "50p", "50¢", "5rb", "5万元", "5 DR", "5 CR", "D 5", "S 5", "5 Db", "USD.50",
        "R.50", "ABC 5", "USD 5 EUR", "$5€", "USD", "5 $ 5"}) {
    EXPECT_HAS(parsed(unclear), "is not a number") << unclear;
  }
  EXPECT_HAS(Parsed("account,balance\na,NGN 5\nb,GHS 5\n"),
             "line 3: the balance \"GHS 5\" is in GHS");
  EXPECT_HAS(Parsed("account,balance,asset\na,EUR 5,usd\n"), "is in EUR, but the asset is \"usd\"");
  EXPECT_EQ(Parsed("account,balance,asset\na,EUR 5,eur\nb,USD 5,cash\n"), "a=500:eur b=500:cash ");
  EXPECT_HAS(Parsed("account,balance,note\na,NGN 1,234.50\nb,NGN 2\n"), "line 2: the balance and");
}

TEST(BalanceFile, FlagsNameTheEncodingTheColumnsAndTheDecimalMark) {
  const std::string gbk = "\xD5\xCB\xBB\xA7,\xD3\xE0\xB6\xEE\n\xD5\xC5\xC8\xFD,5\n";
  EXPECT_EQ(Parsed(gbk, {.encoding = "GBK", .asset = "cny", .columns = {"账户", "余额"}}),
            "张三=5:cny ");
  EXPECT_HAS(Parsed(gbk), "line 1: this is not UTF-8 text");
  EXPECT_HAS(Parsed("account,balance\r\na,1\r\n\xFF,2", {.encoding = "GBK"}),
             "line 3: this is not");
  EXPECT_HAS(Parsed("account,balance\n张三,5\n", {.encoding = "GBK"}), "reads as UTF-8");
  EXPECT_EQ(Parsed("account,balance\n张三,5\n", {.encoding = "utf8"}), "张三=5 ");
  EXPECT_HAS(Parsed(gbk, {.encoding = "KLINGON"}), "is unknown");
  std::string wide = "\xFF\xFE";
  for (const char c : std::string("account\tbalance\r\na\t7\r\n")) wide += {c, '\0'};
  EXPECT_EQ(Parsed(wide, {.encoding = "UTF-16"}), "a=7 ");

  const std::string unsettled = "account;balance\na;1,500\n";
  EXPECT_EQ(Parsed(unsettled, {.scale = {2}, .decimal = "point"}), "a=150000 ");
  EXPECT_EQ(Parsed(unsettled, {.scale = {2}, .decimal = "comma"}), "a=150 ");
  EXPECT_HAS(Parsed(unsettled, {.columns = {"", "", "currency"}}), "called \"currency\"");
}

TEST(BalanceFile, AmountsAreExactAndDebtsTakeEveryUsualSign) {
  EXPECT_EQ(Parsed("account,balance\na,9999999999999999.99\nb,.07\nc,1.15\nd,-0\n"),
            "a=999999999999999999 b=7 c=115 d=0 ");
  EXPECT_EQ(Parsed("account,balance,overdraft\na,-5,5\nb,(5.00),6\nc,5-,5\nd,−5,5\ne,-€5,5\n"),
            "a=-500/500 b=-500/600 c=-500/500 d=-500/500 e=-500/500 ");
  EXPECT_EQ(Parsed("account,balance\na,\" $-   \"\n", {}), "a=0 ");
  EXPECT_EQ(Parsed("account,balance\na,1.500\n", {.scale = {3}}), "a=1500 ");
  EXPECT_EQ(Parsed("account,balance\na,1.500\nb,\"2,5\"\n", {.scale = {3}}), "a=1500000 b=2500 ");

  Dice dice(1);
  for (int i = 0; i < 2000; ++i) {
    const int scale = static_cast<int>(dice.Between(0, kMaxScale));
    const Amount amount = dice.Between(-kMaxAmount, kMaxAmount) >> dice.Below(62);
    Amount read = 0;
    std::string_view currency;
    EXPECT_EQ(AmountReader(scale, 0, ',').Read(ScaledText(amount, scale), 2, currency, read),
              std::nullopt);
    EXPECT_EQ(read, amount);
  }
}

TEST(BalanceFile, WhatIsWrongOrAmbiguousIsNamedWithItsLine) {
  for (const auto& [rows, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"a,12.345\n", "line 2: the balance \"12.345\" has 3 decimals, but --scale is 2"},
           {"a,\"1,500\"\nb,7\n", "line 2: the balance \"1,500\" is ambiguous"},
           {"a,1.500\n", "line 2: the balance \"1.500\" is ambiguous"},
           {"a,1.5\nb,\"2,5\"\n", "line 3: the balance \"2,5\" needs a decimal comma"},
           {"a,1.2E+11\n", "line 2: the balance \"1.2E+11\" is in scientific notation"},
           {"1.2E+11,5\n", "line 2: the account \"1.2E+11\" is a number that a spreadsheet"},
           {"a,1,500\n", "line 2: the row has 3 cells, but the header has 2"},
           {"a,10000000000000000.01\n", "is more than 10^18"},
           {"a,184467440737095516.17\n", "is more than 10^18"},
           {"a,\"1,23,4\"\n", "is not a number"},
           {"a,--5\n", "is not a number"},
           {"a,-\n", "is not a number"},
           {"a,$5\nb,€5\n", "line 3: the balance \"€5\" is in €"},
           {"a,\n", "line 2: the balance is empty"},
           {",5\n", "line 2: the account is empty"},
           {"@outside,5\n", "line 2: \"account\" must be"},
           {"\"a\x1B[m\",5\n", "but is \"a\\x1b[m\""},
           {"a,-5\n", "line 2: the balance -5.00 needs an overdraft of at least 5.00"},
           {"a,1\r\n\r\n\"b\r\nc\",x\r\n a ,2\r\n",
            "line 6: the account \"a\" is repeated from line 2"},
           {"a,1\nb,2\nTotal,3\n", "line 4: \"Total\" looks like a totals row"},
           {"a,1\nb,2\nTotal balance,3\n", "line 4: \"Total balance\" looks like a totals row"},
           {"a,1\n\"b,2\nc,3\n", "line 3: a quote opens here and is never closed"},
           {"\"a,1\n\"b\",2\n", "line 2: a quote is out of place"},
           {std::string(2 << 20, 'x'), "line 2: the row is longer than 1 MiB"},
       }) {
    EXPECT_HAS(Parsed("account,balance\n" + rows), complaint);
  }
  EXPECT_HAS(Parsed("account,balance,note\na,1,500,\nb,2,\n"), "line 3: the row has 3 cells");
  EXPECT_HAS(Parsed("account,balance,note\nb,2,\na,1,500,\n"), "line 3: the row has 4 cells");
  EXPECT_HAS(Parsed("account,balance,note\na,1,234.50\nb,2\n"), "line 2: the balance and the cell");
  EXPECT_EQ(Parsed("account,balance,overdraft\na,1,234\nb,2,\n", {}), "a=1/234 b=2 ");
  const std::string by_asset = "account,balance,asset\nx,9,eur\na,1,usd\nb,2,usd\n";
  EXPECT_HAS(Parsed(by_asset + "Total,3,usd\n"), "line 5: \"Total\" looks like a totals row");
  EXPECT_HAS(Parsed(by_asset + "c,3,usd\nTotal,4,usd\n"), "c=300:usd Total=400:usd ");
  EXPECT_HAS(Parsed("id;balance\na;1\n"), "no column is called \"account\" among \"id\"");
  EXPECT_HAS(Parsed("account,balance,Balance\n"), "two columns are called \"balance\"");
  EXPECT_HAS(Parsed("\n"), "is empty");
  std::string many = "account,balance\n";
  for (int i = 0; i < 1000; ++i) many += "a,x\n";
  EXPECT_LT(Parsed(many).size(), 3000U);
}

TEST(BalanceFile, AnyMangledFileGivesRowsOrAComplaintInUtf8) {
  Dice dice(1);
  const std::string_view bytes("\",;\t\r\n.'-()$ 019E+=`R\xE2\0", 23);
  int complaints = 0;
  const auto rounds = Setting("HOTLEDGER_SEEDS", 1000);
  for (int round = 0; round < rounds; ++round) {
    std::string text = "Title\naccount,balance,overdraft\n'=é,\"1,234.5\",0\nb,(€3),3.00\n";
    for (int64_t edits = dice.Between(1, 4); edits > 0; --edits) {
      text.replace(dice.Below(text.size()), dice.Below(3), dice.Below(3), dice.From(bytes));
    }
    const std::string result = Parsed(text);
    ASSERT_TRUE(IsUtf8(result)) << text;
    complaints += static_cast<int>(result.find("in.csv") != std::string::npos);
  }
  EXPECT_GT(complaints, 0);
  EXPECT_LT(complaints, rounds);
}

}  // namespace
}  // namespace hotledger
