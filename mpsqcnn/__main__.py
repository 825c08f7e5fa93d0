from mpsqcnn.cli import main

main()
