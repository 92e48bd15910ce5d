# Prints the sales tax of each region, in hundredths of a percent.
printf '%s\n' 'CA 725' 'NY 400' 'OR 0'
