# subtotal adds up the basket on standard input, in cents.
subtotal() {
  sum=0
  while read -r _ cents count; do sum=$((sum + cents * count)); done
  echo "$sum"
}

# money CENTS prints an amount as people read it.
money() { printf '$%d.%02d\n' $(($1 / 100)) $(($1 % 100)); }
