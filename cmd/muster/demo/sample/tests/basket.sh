expect 2195 subtotal < basket.txt
expect '$0.05' money 5
expect '$21.95' sh till.sh < basket.txt
