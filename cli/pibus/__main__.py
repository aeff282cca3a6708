from pibus.main import main

main(prog_name="pibus")
